package redisledger

import (
	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/store/group"
)

// mostMergedBytes bounds the data of one command, of which Redis makes a copy for the script.
const mostMergedBytes = 1 << 20

// call is one caller's use of a script.
type call struct {
	script *redis.Script
	keys   []string
	args   []any
	// anyServer makes the call whether or not the server has been passed.
	anyServer bool
	// merges is the shard of a call whose script takes many calls at once, and bytes is the size of its data.
	merges *shard
	bytes  int

	// The call is at this position among those of its command.
	command  *command
	position int
}

// command is one run of a script. Starting a script costs Redis more than a write does, so writes share a run.
type command struct {
	script    *redis.Script
	anyServer bool
	keys      []string
	args      []any
	calls     int
	bytes     int
	reply     *redis.Cmd
}

func (m *command) add(c *call) {
	c.command, c.position = m, m.calls
	m.keys, m.args = append(m.keys, c.keys...), append(m.args, c.args...)
	m.calls, m.bytes = m.calls+1, m.bytes+c.bytes
}

// commandsFor gives each call a command. In a cluster, only calls of one shard can share one.
func commandsFor(calls []*group.Call[*call], cluster bool) (commands []*command) {
	type kind struct {
		script *redis.Script
		shard  *shard
	}
	filling := map[kind]*command{}
	for _, grouped := range calls {
		c := grouped.Request
		k := kind{script: c.script}
		if cluster {
			k.shard = c.merges
		}
		m := filling[k]
		if c.merges == nil || m == nil || m.bytes+c.bytes > mostMergedBytes {
			m = &command{script: c.script, anyServer: c.anyServer}
			filling[k], commands = m, append(commands, m)
		}
		m.add(c)
	}
	return commands
}
