-- Each review's entry, its result that Kafka has yet to acknowledge, and its latest revision.
local reviews, unsent, revised = unpack(KEYS)

local found = {}
for at, id in ipairs(cmsgpack.unpack(ARGV[1])) do
  found[at] = {
    redis.call('HGET', reviews, id),
    redis.call('HGET', unsent, id),
    redis.call('HGET', revised, id),
  }
end
return found
