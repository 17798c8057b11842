-- Each review's entry, its result that Kafka has yet to acknowledge, and its latest revision.
local reviews, unsent, revised = key('reviews'), key('unsent'), key('revised')

if not admit() then
  return false
end

local found = {}
for at, id in ipairs(argument.ids) do
  found[at] = {
    redis.call('HGET', reviews, id),
    redis.call('HGET', unsent, id),
    redis.call('HGET', revised, id),
  }
end
return found
