-- The entries of these reviews, and their results that Kafka has yet to acknowledge.
local reviews, unsent = unpack(KEYS)

local found = {}
for at, id in ipairs(cmsgpack.unpack(ARGV[1])) do
  found[at] = { redis.call('HGET', reviews, id), redis.call('HGET', unsent, id) }
end
return found
