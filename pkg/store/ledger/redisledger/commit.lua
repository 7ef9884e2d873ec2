#!lua flags=allow-oom
-- Makes any number of writes, each under its lease.
-- KEYS, for each: the entry, the shard's listings, the shard's epoch.
-- ARGV, for each: token, lease in ms, parts known, part, head, id, listing, "1" if the part is unfinished,
-- and either two empty texts or, to create the entry, the epoch and the last time in ms.
-- Returns, for each, the entry's stop, "fenced", or an error that leaves the other writes alone.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Redis is slow to turn a number into text, and most writes need the same few.
local texts = {}
local function text(number)
  texts[number] = texts[number] or string.format('%d', number)
  return texts[number]
end

local function commit(entry, listings, epochKey, token, lease, known, part, head, id, listing, unfinished, epoch, notAfter)
  local holder, stored, stop, forgotten, doubt, whole =
    unpack(redis.call('HMGET', entry, 'token', 'parts', 'stop', 'forgotten', 'doubt', 'whole'))
  if holder ~= token then
    local unknown = not (holder or stop or forgotten or doubt)
    if not (unknown and notAfter ~= '' and now <= tonumber(notAfter) and redis.call('GET', epochKey) == epoch) then
      return 'fenced'
    end
  end

  known, stored = tonumber(known), tonumber(stored or 0)
  -- A failover lost parts that this worker was told were safe.
  if stored < known then return 'fenced' end
  local parts = part == '' and known or known + 1
  -- A copy of an earlier write, held up on a connection that was given up.
  if parts < stored then return stop or '' end

  -- The holder knows of no part that is missing, so nothing was lost. See doubt.lua.
  if doubt and doubt ~= 'lost' then redis.call('HDEL', entry, 'doubt') end

  local expiry = lease == '0' and '0' or text(now + lease)
  local fields
  if part == '' then
    fields = {'token', token, 'until', expiry}
  elseif unfinished == '1' then
    -- While some parts are unfinished, 'whole' counts those before them.
    fields = {'token', token, 'until', expiry, 'parts', text(parts), 'whole', whole or text(known), text(parts), part}
  else
    fields = {'token', token, 'until', expiry, 'parts', text(parts), 'takeovers', '0', text(parts), part}
    if whole then redis.call('HDEL', entry, 'whole') end
  end
  if head ~= '' then
    fields[#fields + 1] = 'head'
    fields[#fields + 1] = head
  end
  redis.call('HSET', entry, unpack(fields))
  if listing ~= '' then redis.call('HSET', listings, id, listing) end
  return stop or ''
end

local replies = {}
for i = 1, #KEYS / 3 do
  local ok, reply = pcall(commit, KEYS[3 * i - 2], KEYS[3 * i - 1], KEYS[3 * i], unpack(ARGV, 10 * i - 9, 10 * i))
  replies[i] = ok and reply or {err = reply.err or reply}
end
return replies
