#!lua flags=allow-oom
-- Reads, and may change, what a shard knows of the server that holds it. Times are in ms.
-- KEYS: the shard's epoch, its holder. ARGV: an action, and what is listed with it below.
-- Returns {epoch, server, mark, "1" if the server can lose writes, when writes were last lost, "1" if paired}.
local action = ARGV[1]
if action == 'adopt' then -- the mark, "1" if lossy, the server, an epoch in case there is none, when writes were lost or 0.
  redis.call('SET', KEYS[1], ARGV[5], 'NX')
  redis.call('HSET', KEYS[2], 'server', ARGV[4])
  if ARGV[6] ~= '0' then redis.call('HSET', KEYS[2], 'lost', ARGV[6]) end
end

local epoch = redis.call('GET', KEYS[1])
if action ~= 'read' and epoch then -- 'mark' takes the first two, and "1" if paired.
  local later = tonumber(ARGV[2]) > tonumber(redis.call('HGET', KEYS[2], 'mark') or 0)
  if later then redis.call('HSET', KEYS[2], 'mark', ARGV[2]) end
  redis.call('HSET', KEYS[2], 'lossy', ARGV[3])
  if action == 'mark' and ARGV[4] == '1' then redis.call('HSET', KEYS[2], 'paired', 1) end
end

local h = redis.call('HMGET', KEYS[2], 'server', 'mark', 'lossy', 'lost', 'paired')
return {epoch or '', h[1] or '', tonumber(h[2] or 0), h[3] or '', tonumber(h[4] or 0), h[5] or ''}
