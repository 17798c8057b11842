-- Opens the ledger, unless Redis has meanwhile gone back to when some of format 1 was left.
if not is_usable() or cjson.decode(redis.call('GET', key('format'))).version == 1 then
  return false
end
if redis.call('EXISTS', key('reviews:1'), key('windows:1')) > 0 then
  return false
end
return redis.call('SET', key('format'), argument)
