#!lua flags=allow-oom
-- Adds a member once, and counts those in the window that ends with it.
-- KEYS: the set. ARGV: the member, the window in ms. Returns the count.
local clock = redis.call('TIME')
local now, window = clock[1] * 1000000 + clock[2], ARGV[2] * 1000
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', string.format('%d', now - window))
local latest = redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2]
redis.call('ZADD', KEYS[1], 'NX', string.format('%d', math.max(now, (latest or 0) + 1)), ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return redis.call('ZRANK', KEYS[1], ARGV[1]) + 1
