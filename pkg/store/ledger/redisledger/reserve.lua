#!lua flags=allow-oom
-- Stores a value unless the key has one.
-- KEYS: the key. ARGV: the value, how long in ms. Returns the value that stands.
redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
return redis.call('GET', KEYS[1])
