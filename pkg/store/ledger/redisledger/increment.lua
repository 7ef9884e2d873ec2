#!lua flags=allow-oom
-- Adds one to a count.
-- KEYS: the key. ARGV: how long from now to keep it, in ms. Returns the count.
local count = redis.call('INCR', KEYS[1])
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return count
