-- Kafka holds these results. Returns the newer result of each review that has one: ours may have
-- landed after it, where compaction would keep ours. With none, their stretches are checked.
local newer, sent = {}, {}
for at, latest in ipairs(call_with_all('HMGET', 'revised', argument.ids)) do
  local id, result = argument.ids[at], argument.results[at]
  if not latest or latest == result then
    table.insert(sent, id)
  elseif cjson.decode(latest).revision > (cjson.decode(result).revision or 1) then
    table.insert(newer, { id, latest })
  end
end

call_with_all('HDEL', 'unsent', sent)
if #newer == 0 then
  call_with_all('SADD', 'checked', argument.landed)
end
return newer
