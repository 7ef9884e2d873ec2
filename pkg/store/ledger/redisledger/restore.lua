#!lua flags=allow-oom
-- Puts back what a receipt describes.
-- KEYS: a key, or an entry and the shard's listings. ARGV: the value or the tombstone's head, how long in ms, the entry's id.
if KEYS[2] and redis.call('HEXISTS', KEYS[1], 'forgotten') == 1 then return '' end
redis.call('DEL', KEYS[1])
if KEYS[2] then
  redis.call('HSET', KEYS[1], 'forgotten', 0, 'head', ARGV[1])
  redis.call('HDEL', KEYS[2], ARGV[3])
elseif ARGV[1] ~= '' then
  redis.call('SET', KEYS[1], ARGV[1])
end
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return ''
