#!lua flags=allow-oom
-- Asks an execution to stop.
-- KEYS: the entry. ARGV: the reason, how long in ms to wait for an execution that has not begun, how a reason that gives way begins.
local known = redis.call('EXISTS', KEYS[1]) == 1
local function givesWay(reason) return reason:sub(1, #ARGV[3]) == ARGV[3] end
local stands = redis.call('HGET', KEYS[1], 'stop')
if not stands or givesWay(stands) and not givesWay(ARGV[1]) then redis.call('HSET', KEYS[1], 'stop', ARGV[1]) end
if not known then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return ''
