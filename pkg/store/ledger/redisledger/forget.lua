#!lua flags=allow-oom
-- Replaces any number of entries with tombstones.
-- KEYS, for each: the entry, the shard's listings. ARGV, for each: token, how long in ms, head, id.
-- Returns, for each, "", "fenced", or an error that leaves the other entries alone.
local function forget(entry, listings, token, lasts, head, id)
  local holder, forgotten = unpack(redis.call('HMGET', entry, 'token', 'forgotten'))
  if forgotten == token then return '' end
  if holder ~= token then return 'fenced' end
  redis.call('DEL', entry)
  redis.call('HSET', entry, 'forgotten', token, 'head', head)
  redis.call('PEXPIRE', entry, lasts)
  redis.call('HDEL', listings, id)
  return ''
end

local replies = {}
for i = 1, #KEYS / 2 do
  local ok, reply = pcall(forget, KEYS[2 * i - 1], KEYS[2 * i], unpack(ARGV, 4 * i - 3, 4 * i))
  replies[i] = ok and reply or {err = reply.err or reply}
end
return replies
