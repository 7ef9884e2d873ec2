#!lua flags=allow-oom
-- Notes that an execution may have lost writes.
-- KEYS: the entry. ARGV: the doubt, how long in ms to wait for a task if there is no entry, how long in ms a lease's holder has to answer.
--
-- The doubt "lost" is final. Any other ends when the lease's holder writes and no part is missing, or, if it is a
-- message's number, when that message is claimed untouched. Every other claim makes it final.
local e = redis.call('HMGET', KEYS[1], 'token', 'until', 'forgotten', 'doubt')
if e[3] or e[4] == 'lost' then return '' end
local second = e[4] and e[4] ~= ARGV[1] and ARGV[1] ~= 'lost'
redis.call('HSET', KEYS[1], 'doubt', second and 'open' or ARGV[1])
if not e[1] then
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
elseif e[2] ~= '0' and ARGV[1] ~= 'lost' then
  local clock = redis.call('TIME')
  redis.call('HSET', KEYS[1], 'until', clock[1] * 1000 + ARGV[3])
end
return ''
