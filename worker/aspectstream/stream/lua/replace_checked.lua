-- Many stretches that have been checked make way for a few that cover the same offsets.
call_with_all('SREM', 'checked', argument.old)
call_with_all('SADD', 'checked', argument.new)
