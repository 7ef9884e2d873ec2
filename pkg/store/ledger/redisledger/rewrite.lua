#!lua flags=allow-oom
-- Replaces a key's value, or a tombstone's head, if it is the expected one. Its expiry stays.
-- KEYS: the key or the entry. ARGV: the old value, the new one, "1" for a tombstone.
-- Returns {the value that stands, how long it lasts in ms}.
local tombstone = ARGV[3] == '1'
local stands
if tombstone then
  local e = redis.call('HMGET', KEYS[1], 'forgotten', 'head')
  stands = e[1] and e[2]
else
  stands = redis.call('GET', KEYS[1])
end
if stands == ARGV[1] and stands ~= ARGV[2] then
  stands = ARGV[2]
  if tombstone then
    redis.call('HSET', KEYS[1], 'head', stands)
  else
    redis.call('SET', KEYS[1], stands, 'KEEPTTL')
  end
end
return {stands or '', redis.call('PTTL', KEYS[1])}
