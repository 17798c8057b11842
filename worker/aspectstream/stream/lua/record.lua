-- Replaces each review's entry, if it is still the one that the worker read, and moves the
-- window totals with it. Returns 1 for each change that was made, and 0 for each that lost;
-- or nil if Redis has lost the ledger.
local reviews, unsent, revised, windows, changed, format = unpack(KEYS)

if redis.call('EXISTS', format) == 0 then
  return false
end

-- A script does not roll back, so every check that can fail comes before the first write.
for at, kind in ipairs({ 'hash', 'hash', 'hash', 'hash', 'set' }) do
  local found = redis.call('TYPE', KEYS[at]).ok
  if found ~= kind and found ~= 'none' then
    return redis.error_reply(KEYS[at] .. ' is a ' .. found .. ', not a ' .. kind)
  end
end

local outcomes, writes, entries, totals = {}, {}, {}, {}

local function add(window, amounts)
  totals[window] = totals[window]
    or cjson.decode(redis.call('HGET', windows, window) or '[0,0,0,0,0]')
  local counts = totals[window]
  for verdict, amount in ipairs(amounts) do
    counts[verdict] = counts[verdict] + amount
  end
  counts[5] = counts[5] + 1
end

for at, change in ipairs(cmsgpack.unpack(ARGV[1])) do
  local id, expected, entry, result, amounts = unpack(change)
  outcomes[at] = 0
  if (entries[id] or redis.call('HGET', reviews, id) or '') == expected then
    outcomes[at] = 1
    entries[id] = entry
    table.insert(writes, { reviews, id, entry })
    if result ~= '' then
      table.insert(writes, { unsent, id, result })
      if expected ~= '' then
        table.insert(writes, { revised, id, result })
      end
    end
    for window, window_amounts in pairs(amounts) do
      add(window, window_amounts)
    end
  end
end

for _, write in ipairs(writes) do
  redis.call('HSET', unpack(write))
end
for window, counts in pairs(totals) do
  redis.call('HSET', windows, window, cjson.encode(counts))
  redis.call('SADD', changed, window)
end
return outcomes
