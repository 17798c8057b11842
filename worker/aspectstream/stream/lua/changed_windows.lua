-- This turn's number, and some of the windows whose latest totals Kafka has yet to acknowledge.
local found = {}
for at, window in ipairs(redis.call('SRANDMEMBER', key('changed'), argument)) do
  local numbers, cell = find_cell(window)
  found[at] = { window, { unpack(numbers, cell + 1, cell + VERSION) } }
end
return { #found > 0 and redis.call('INCR', key('windows:turn')) or 0, found }
