-- Replaces each review's entry, if it is still the one that the worker read, and moves all that
-- follows from it. Returns 1 for each change that was made, and 0 for each that lost; or nil if
-- the ledger is not whole.
if not (is_usable() and admit()) then
  return false
end

-- A script does not roll back, so every check that can fail comes before the first write.
local kinds = { reviews = 'hash', unsent = 'hash', revised = 'hash', changed = 'set' }
for name, kind in pairs(kinds) do
  local found = redis.call('TYPE', key(name)).ok
  if found ~= kind and found ~= 'none' then
    return redis.error_reply(key(name) .. ' is a ' .. found .. ', not a ' .. kind)
  end
end

-- 1. Decide, and add up.
local outcomes, won, entries, cells = {}, {}, {}, {}
for at, change in ipairs(argument.changes) do
  local current = entries[change.id] or redis.call('HGET', key('reviews'), change.id) or ''
  outcomes[at] = current == change.expected and 1 or 0
  if outcomes[at] == 1 then
    entries[change.id] = change.entry
    table.insert(won, change)
    for window, amounts in pairs(change.amounts) do
      cells[window] = cells[window] or { find_cell(window) }
      local numbers, cell = unpack(cells[window])
      for verdict = 1, #amounts do
        numbers[cell + verdict] = numbers[cell + verdict] + amounts[verdict]
      end
      numbers[cell + VERSION] = numbers[cell + VERSION] + 1
    end
  end
end

-- 2. Write the entries and the totals.
local fields, members = gather('HSET'), gather('SADD')
for _, change in ipairs(won) do
  fields.add('reviews', change.id, change.entry)
  for _, name in ipairs({ 'unsent', 'revised' }) do
    if change[name] then
      fields.add(name, change.id, change[name])
    end
  end
end
for window in pairs(cells) do
  members.add('changed', window)
end
fields.flush()
save_rows()
members.flush()

-- 3. Keep the latest reviews' sentences, and queue the mentions for the alerts.
local function forget_quotes(id)
  local quoted = redis.call('HGET', key('quotes'), id)
  for _, index in ipairs(quoted and cjson.decode(quoted)[1] or {}) do
    redis.call('ZREM', key(index), id)
  end
  redis.call('HDEL', key('quotes'), id)
end

local latest, mentions = {}, {}
for _, change in ipairs(won) do
  if change.quoted and change.expected ~= '' then
    forget_quotes(change.id)
  end
  latest[change.id] = change.quoted or latest[change.id]
  mentions[#mentions + 1] = change.mention
end
call_with_all('RPUSH', 'mentions', mentions)

local quotes, ranks = gather('HSET'), gather('ZADD')
for id, quoted in pairs(latest) do
  if quoted ~= '' then
    local indexes, created_at = unpack(cjson.decode(quoted))
    quotes.add('quotes', id, quoted)
    for _, index in ipairs(indexes) do
      ranks.add(index, created_at, id)
    end
  end
end
quotes.flush()
ranks.flush()

local excess = math.min(redis.call('ZCARD', key('quoted')) - argument.most_quoted, 1000 + #won)
for _, id in ipairs(excess > 0 and redis.call('ZRANGE', key('quoted'), 0, excess - 1) or {}) do
  forget_quotes(id)
end
return outcomes
