-- Kafka has acknowledged these totals. A window that has moved on since is marked again:
-- our older totals may have landed after its newer ones.
local _, _, _, windows, changed = unpack(KEYS)

for _, published in ipairs(cmsgpack.unpack(ARGV[1])) do
  local window, totals = unpack(published)
  local current = redis.call('HGET', windows, window)
  redis.call((current and current ~= totals) and 'SADD' or 'SREM', changed, window)
end
