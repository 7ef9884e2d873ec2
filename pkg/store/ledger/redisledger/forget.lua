#!lua flags=allow-oom
-- Replaces an entry with a tombstone.
-- KEYS: the entry, the shard's listings. ARGV: token, how long in ms, head, id.
-- Returns "" or "fenced".
local e = redis.call('HMGET', KEYS[1], 'token', 'forgotten')
if e[2] == ARGV[1] then return '' end
if e[1] ~= ARGV[1] then return 'fenced' end
redis.call('DEL', KEYS[1])
redis.call('HSET', KEYS[1], 'forgotten', ARGV[1], 'head', ARGV[3])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
redis.call('HDEL', KEYS[2], ARGV[4])
return ''
