-- Takes mentions off their queue, and stores what they led to, unless another worker was first.
if (redis.call('GET', key('alerts:turn')) or '0') ~= argument.turn then
  return 0
end

redis.call('INCR', key('alerts:turn'))
redis.call('LTRIM', key('mentions'), argument.taken, -1)
for name, watches in pairs(argument.watches) do
  for series, watch in pairs(watches) do
    redis.call('HSET', key(name), series, watch)
  end
  redis.call('EXPIRE', key(name), argument.watch_seconds)
end
for _, field in ipairs(argument.fields) do
  local name, series, value = unpack(field)
  if value == '' then
    redis.call('HDEL', key(name), series)
  else
    redis.call('HSET', key(name), series, value)
  end
end
for _, alert in ipairs(argument.alerts) do
  for _, outbox in ipairs(argument.outboxes) do
    redis.call('RPUSH', key(outbox), alert)
  end
end
return 1
