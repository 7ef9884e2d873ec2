#!lua flags=allow-oom
-- Takes an execution's lease.
-- KEYS: the entry, the shard's epoch.
-- ARGV: token, lease in ms, "1" to create, parts known, takeovers to refuse or 0, the epoch, the untouched message or 0, most bytes or 0.
-- Returns {refusal} or {"" or "lost", parts, takeovers, stop, head, parts read, the next part's length, the unknown parts...}.
local e = redis.call('HMGET', KEYS[1], 'token', 'until', 'parts', 'takeovers', 'stop', 'head', 'forgotten', 'doubt', 'whole')
if e[7] then return {'ended'} end
if not e[1] and ARGV[3] ~= '1' then return {'missing'} end
if not e[1] and redis.call('GET', KEYS[2]) ~= ARGV[6] then return {'recovering'} end

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local expiry, parts, takeovers = tonumber(e[2] or 0), tonumber(e[3] or 0), tonumber(e[4] or 0)
if e[1] ~= ARGV[1] and expiry > 0 then
  if expiry > now then return {'held'} end
  takeovers = takeovers + 1
end
if ARGV[5] ~= '0' and takeovers >= tonumber(ARGV[5]) then return {'suspect'} end
redis.call('HSET', KEYS[1], 'token', ARGV[1], 'until', now + ARGV[2], 'takeovers', takeovers)
if not e[1] then redis.call('PERSIST', KEYS[1]) end

-- See doubt.lua.
local doubt = e[8]
if doubt == ARGV[7] then
  redis.call('HDEL', KEYS[1], 'doubt')
elseif doubt and e[1] ~= ARGV[1] then
  doubt = 'lost'
  redis.call('HSET', KEYS[1], 'doubt', doubt)
end

-- The last holder left a write unfinished.
if e[9] and e[1] ~= ARGV[1] then
  for part = e[9] + 1, parts do redis.call('HDEL', KEYS[1], part) end
  redis.call('HDEL', KEYS[1], 'whole')
  redis.call('HSET', KEYS[1], 'parts', e[9])
end
parts = tonumber(e[9] or parts)

local reply = {doubt == 'lost' and 'lost' or '', parts, takeovers, e[5] or '', e[6] or '', 0, 0}
local room = ARGV[8] == '0' and math.huge or tonumber(ARGV[8])
for part = ARGV[4] + 1, parts do
  local length = redis.call('HSTRLEN', KEYS[1], part)
  if length > room then
    reply[6], reply[7] = part - 1, length
    break
  end
  room = room - length
  reply[#reply + 1] = redis.call('HGET', KEYS[1], part)
end
return reply
