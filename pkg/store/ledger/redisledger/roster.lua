#!lua flags=allow-oom
-- Works on a roster: a sorted set whose scores are times in microseconds.
-- KEYS: the roster. ARGV: an action, and what is listed with it below. Durations are in microseconds.
local roster, action = KEYS[1], ARGV[1]
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]

local function whole(number) return string.format('%d', number) end
local function timeAt(rank) return tonumber(redis.call('ZRANGE', roster, rank, rank, 'WITHSCORES')[2]) end

-- The key goes once its last member has been past for as long as it may linger.
local function put(member, at, lingers)
  redis.call('ZADD', roster, whole(at), member)
  redis.call('PEXPIRE', roster, whole(math.ceil((timeAt(-1) + lingers - now) / 1000) + 1))
end

if action == 'hold' then -- the member, the capacity, how long. Returns the wait, or 0.
  redis.call('ZREMRANGEBYSCORE', roster, '-inf', whole(now))
  if not redis.call('ZSCORE', roster, ARGV[2]) and redis.call('ZCARD', roster) >= tonumber(ARGV[3]) then
    return timeAt(0) - now
  end
  put(ARGV[2], now + ARGV[4], 0)
  return 0
elseif action == 'book' then -- the member, the spacing, how long a past turn lingers. Returns the wait.
  redis.call('ZREMRANGEBYSCORE', roster, '-inf', whole(now - ARGV[4]))
  local turn = tonumber(redis.call('ZSCORE', roster, ARGV[2]))
  if not turn then
    turn = math.max(now, (timeAt(-1) or 0) + ARGV[3])
    put(ARGV[2], turn, ARGV[4])
  end
  return math.max(turn - now, 0)
elseif action == 'drop' then -- the members, or none for all.
  return #ARGV == 1 and redis.call('DEL', roster) or redis.call('ZREM', roster, unpack(ARGV, 2))
elseif action == 'count' then
  return redis.call('ZCOUNT', roster, '(' .. whole(now), '+inf')
end

-- 'members' returns each member, followed by how far off its time is.
local members = redis.call('ZRANGE', roster, '(' .. whole(now), '+inf', 'BYSCORE', 'WITHSCORES')
for i = 2, #members, 2 do
  members[i] = members[i] - now
end
return members
