-- Sets a ledger of format 1 aside, to be counted again into the current format.
if cjson.decode(redis.call('GET', key('format'))).version ~= 1 then
  return
end

redis.call('SET', key('format'), argument)
redis.call('DEL', key('changed'))
for _, name in ipairs({ 'reviews', 'windows' }) do
  if redis.call('EXISTS', key(name)) == 1 then
    redis.call('RENAME', key(name), key(name .. ':1'))
  end
end
-- A worker of format 1 that still runs takes a key of the wrong type for an outage, and waits.
redis.call('SET', key('windows'), 'This ledger has a later format: upgrade aspectstream')
