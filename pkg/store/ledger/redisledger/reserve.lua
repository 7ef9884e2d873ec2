-- Stores a value unless the key has one.
-- KEYS: the key. ARGV: the value, how long in ms or 0 for good. Returns the value that stands.
if ARGV[2] == '0' then
  redis.call('SET', KEYS[1], ARGV[1], 'NX')
else
  redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
end
return redis.call('GET', KEYS[1])
