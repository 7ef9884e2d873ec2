-- Takes an execution's lease.
-- KEYS: the entry. ARGV: token, lease in ms, "1" to create, parts known, takeovers to refuse or 0.
-- Returns {refusal} or {"", parts, takeovers, stop, head, the unknown parts...}.
local e = redis.call('HMGET', KEYS[1], 'token', 'until', 'parts', 'takeovers', 'stop', 'head', 'forgotten')
if e[7] then return {'ended'} end
if not e[1] and ARGV[3] ~= '1' then return {'missing'} end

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

local reply = {'', parts, takeovers, e[5] or '', e[6] or ''}
for part = ARGV[4] + 1, parts do
  reply[#reply + 1] = redis.call('HGET', KEYS[1], part)
end
return reply
