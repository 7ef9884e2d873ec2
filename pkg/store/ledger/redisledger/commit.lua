#!lua flags=allow-oom
-- Writes under a lease.
-- KEYS: the entry, the shard's listings, the shard's epoch.
-- ARGV: token, lease in ms, parts known, part, head, id, listing, "1" if the part is unfinished, and to create: epoch, last time in ms.
-- Returns the entry's stop, or "fenced".
local e = redis.call('HMGET', KEYS[1], 'token', 'parts', 'stop', 'forgotten', 'doubt', 'whole')
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if e[1] ~= ARGV[1] then
  local unknown = not (e[1] or e[3] or e[4] or e[5])
  if not (unknown and ARGV[9] and now <= tonumber(ARGV[10]) and redis.call('GET', KEYS[3]) == ARGV[9]) then
    return 'fenced'
  end
end

local known, stored = tonumber(ARGV[3]), tonumber(e[2] or 0)
-- A failover lost parts that this worker was told were safe.
if stored < known then return 'fenced' end
local parts = ARGV[4] == '' and known or known + 1
-- A copy of an earlier write, held up on a connection that was given up.
if parts < stored then return e[3] or '' end

-- The holder knows of no part that is missing, so nothing was lost. See doubt.lua.
if e[5] and e[5] ~= 'lost' then redis.call('HDEL', KEYS[1], 'doubt') end

local fields = {'token', ARGV[1], 'until', ARGV[2] == '0' and 0 or now + ARGV[2]}
-- While some parts are unfinished, 'whole' counts those before them.
if parts > known and ARGV[8] == '1' then
  fields = {fields[1], fields[2], fields[3], fields[4], 'parts', parts, 'whole', e[6] or known, parts, ARGV[4]}
elseif parts > known then
  fields = {fields[1], fields[2], fields[3], fields[4], 'parts', parts, 'takeovers', 0, parts, ARGV[4]}
  if e[6] then redis.call('HDEL', KEYS[1], 'whole') end
end
if ARGV[5] ~= '' then
  fields[#fields + 1] = 'head'
  fields[#fields + 1] = ARGV[5]
end
redis.call('HSET', KEYS[1], unpack(fields))
if ARGV[7] ~= '' then redis.call('HSET', KEYS[2], ARGV[6], ARGV[7]) end
return e[3] or ''
