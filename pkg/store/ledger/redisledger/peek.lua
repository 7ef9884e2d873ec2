#!lua flags=no-writes
-- Reads an entry.
-- KEYS: the entry. ARGV: "1" for the journal too.
-- Returns {refusal} or {"" or "forgotten", parts, takeovers, stop, head, 0, 0, the parts...}.
local e = redis.call('HMGET', KEYS[1], 'token', 'parts', 'takeovers', 'stop', 'head', 'forgotten', 'whole')
if not e[1] and not e[6] then return {'missing'} end
local parts = tonumber(e[7] or e[2] or 0)
local reply = {e[6] and 'forgotten' or '', parts, tonumber(e[3] or 0), e[4] or '', e[5] or '', 0, 0}
for part = 1, ARGV[1] == '1' and parts or 0 do
  reply[#reply + 1] = redis.call('HGET', KEYS[1], part)
end
return reply
