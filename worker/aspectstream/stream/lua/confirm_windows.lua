-- Kafka holds these versions, which were read in this turn. A window that has moved on since is
-- marked again: our older totals may have landed after its newer ones. Only totals that are read
-- in a later turn are sure to land after ours, so only they take that mark away.
if redis.call('EXISTS', key('format')) == 0 then
  return
end

local now = redis.call('GET', key('windows:turn')) or 0
local marked_in = call_with_all('HMGET', 'overtaken', argument.windows)
local outdated, turns, current = {}, {}, {}
for at, window in ipairs(argument.windows) do
  local numbers, cell = find_cell(window)
  if argument.versions[at] < numbers[cell + VERSION] then
    table.insert(outdated, window)
    table.insert(turns, window)
    table.insert(turns, now)
  elseif argument.turn > tonumber(marked_in[at] or 0) then
    table.insert(current, window)
  end
end

call_with_all('SADD', 'changed', outdated)
call_with_all('HSET', 'overtaken', turns)
call_with_all('SREM', 'changed', current)
call_with_all('HDEL', 'overtaken', current)
call_with_all('SADD', 'checked', argument.landed)
