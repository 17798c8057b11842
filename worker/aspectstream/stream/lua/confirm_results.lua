-- Kafka has acknowledged these results. For each, returns the review's newer result if it has
-- one: ours may have landed after it, where compaction would keep ours.
local unsent, revised = key('unsent'), key('revised')

local newer = {}
for at, published in ipairs(argument) do
  local id, result = unpack(published)
  local latest = redis.call('HGET', revised, id)
  if latest and latest ~= result then
    -- Unsent again, so that whoever reads the record next finishes the job if this worker dies.
    redis.call('HSET', unsent, id, latest)
    newer[at] = latest
  else
    redis.call('HDEL', unsent, id)
    newer[at] = false
  end
end
return newer
