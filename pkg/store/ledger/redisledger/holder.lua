#!lua flags=allow-oom
-- Reads, and may change, what a shard knows of the server that holds it. Times are in ms.
-- KEYS: the shard's epoch, its holder. ARGV: "read", or an action and what is listed with it below.
-- Returns {epoch, server, mark, "1" if the server can lose writes, when writes were last lost, "1" if paired, when its recovery began}.
local action, holder = ARGV[1], KEYS[2]
local function get(field) return redis.call('HGET', holder, field) end
local function mark()
  if tonumber(ARGV[2]) > tonumber(get('mark') or 0) then redis.call('HSET', holder, 'mark', ARGV[2]) end
  redis.call('HSET', holder, 'lossy', ARGV[3])
end

if action == 'mark' then -- the mark, "1" if lossy, "1" if paired.
  if redis.call('EXISTS', KEYS[1]) == 1 and get('server') ~= 'disowned' then
    mark()
    if ARGV[4] == '1' then redis.call('HSET', holder, 'paired', 1) end
  end
elseif action == 'adopt' then -- the mark, "1" if lossy, the server, an epoch in case there is none, "1" if writes were lost, when the recovery began.
  redis.call('SET', KEYS[1], ARGV[5], 'NX')
  redis.call('HSET', holder, 'server', ARGV[4], 'recovered', ARGV[7], 'recovered-from', get('mark') or 0)
  if ARGV[6] == '1' then redis.call('HSET', holder, 'lost', ARGV[2]) end
  mark()
elseif action == 'disown' then -- undoes the last adoption.
  redis.call('HSET', holder, 'server', 'disowned', 'mark', get('recovered-from') or 0)
end

local h = redis.call('HMGET', holder, 'server', 'mark', 'lossy', 'lost', 'paired', 'recovered')
return {redis.call('GET', KEYS[1]) or '', h[1] or '', tonumber(h[2] or 0), h[3] or '', tonumber(h[4] or 0), h[5] or '', tonumber(h[6] or 0)}
