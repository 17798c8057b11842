-- Some of the windows whose latest totals Kafka has yet to acknowledge.
local found = {}
for at, window in ipairs(redis.call('SRANDMEMBER', key('changed'), argument)) do
  found[at] = { window, read_totals(window) }
end
return found
