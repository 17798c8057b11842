-- Kafka has acknowledged these totals. A window that has moved on since is marked again:
-- our older totals may have landed after its newer ones.
if redis.call('EXISTS', key('format')) == 0 then
  return
end

for _, published in ipairs(argument) do
  local window, totals = unpack(published)
  redis.call(read_totals(window) == totals and 'SREM' or 'SADD', key('changed'), window)
end
