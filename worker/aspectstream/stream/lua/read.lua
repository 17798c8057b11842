-- Each review's entry, its result that Kafka has yet to acknowledge, and its latest revision.
if not admit() then
  return false
end

local entries = call_with_all('HMGET', 'reviews', argument.ids)
local unsent = call_with_all('HMGET', 'unsent', argument.ids)
local revised = call_with_all('HMGET', 'revised', argument.ids)

local found = {}
for at, entry in ipairs(entries) do
  found[at] = { entry, unsent[at], revised[at] }
end
return found
