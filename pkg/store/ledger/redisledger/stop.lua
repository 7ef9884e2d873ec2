#!lua flags=allow-oom
-- Asks an execution to stop.
-- KEYS: the entry. ARGV: the reason, how long in ms to wait for an execution that has not begun.
local known = redis.call('EXISTS', KEYS[1]) == 1
redis.call('HSETNX', KEYS[1], 'stop', ARGV[1])
if not known then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return ''
