#!lua flags=allow-oom
-- Replaces a value if it is the expected one. An empty value is none.
-- KEYS: the key. ARGV: the old value, the new one, how long in ms. Returns the value that stands.
local stands = redis.call('GET', KEYS[1]) or ''
if stands ~= ARGV[1] or stands == ARGV[2] then
  return stands
end
if ARGV[2] == '' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
end
return ARGV[2]
