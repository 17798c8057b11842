-- When this ledger began, which is now if it has not yet.
redis.call('HSETNX', key('calls'), 'born', argument)
return redis.call('HGET', key('calls'), 'born')
