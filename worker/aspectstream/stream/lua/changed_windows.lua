-- Some of the windows whose latest totals Kafka has yet to acknowledge.
local _, _, _, windows, changed = unpack(KEYS)

local found = {}
for at, window in ipairs(redis.call('SRANDMEMBER', changed, cmsgpack.unpack(ARGV[1]))) do
  found[at] = { window, redis.call('HGET', windows, window) }
end
return found
