package redisledger

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/store/group"
)

//go:embed *.lua
var scriptFiles embed.FS

// pipeline runs scripts. Concurrent calls share a round trip, which Redis covers with one sync.
//
// It also keeps calls from a server that may have lost writes, at no cost to the others. Redis neither
// saves nor replicates scripts, and the copies that are called name the servers that Check has passed.
// Any other server, restarted or promoted, does not know them.
type pipeline struct {
	client redis.UniversalClient
	calls  *group.Committer[*call]

	acquire, peek, commit, commitIfRoom, forget, stop, reserve, tally, roster, swap, increment, holder, doubt, restore, rewrite *redis.Script

	sources map[*redis.Script]string
	// pass is nil until the first Check. Until then, any server is called.
	pass atomic.Pointer[pass]
}

// pass is the copies of the scripts for one set of servers.
type pass struct {
	servers string
	copies  map[*redis.Script]*redis.Script
	// refused is set once a server has not known a copy.
	refused atomic.Bool
}

func newPipeline(client redis.UniversalClient) *pipeline {
	p := &pipeline{client: client, sources: map[*redis.Script]string{}}
	p.acquire, p.peek, p.commit, p.forget, p.stop = p.read("acquire"), p.read("peek"), p.read("commit"), p.read("forget"), p.read("stop")
	p.reserve, p.tally, p.roster, p.swap = p.read("reserve"), p.read("tally"), p.read("roster"), p.read("swap")
	p.increment, p.rewrite = p.read("increment"), p.read("rewrite")
	p.holder, p.doubt, p.restore = p.read("holder"), p.read("doubt"), p.read("restore")
	p.commitIfRoom = p.define(strings.Replace(p.sources[p.commit], " flags=allow-oom", "", 1))
	p.calls = group.New(1024, 0, p.flush)
	return p
}

func (p *pipeline) read(name string) *redis.Script {
	source, _ := scriptFiles.ReadFile(name + ".lua") // embedded
	return p.define(string(source))
}

func (p *pipeline) define(source string) *redis.Script {
	script := redis.NewScript(source)
	p.sources[script] = source
	return script
}

// passFor returns a pass that works once each of the servers has loaded its copies.
func (p *pipeline) passFor(servers string) *pass {
	issued := &pass{servers: servers, copies: map[*redis.Script]*redis.Script{}}
	for script, source := range p.sources {
		issued.copies[script] = redis.NewScript(source + "-- for " + servers + "\n")
	}
	return issued
}

func (p *pipeline) run(ctx context.Context, script *redis.Script, keys []string, args ...any) (*redis.Cmd, error) {
	return p.do(ctx, &call{script: script, keys: keys, args: args})
}

func (p *pipeline) do(ctx context.Context, c *call) (*redis.Cmd, error) {
	if err := p.calls.Do(ctx, c); err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	return c.command.reply, nil
}

// runMerged is do for a script that takes many calls at once, and answers each with a text or an error.
func (p *pipeline) runMerged(ctx context.Context, c *call) (string, error) {
	reply, err := p.do(ctx, c)
	if err != nil {
		return "", err
	}
	replies, err := reply.Slice()
	if err != nil {
		return "", err
	}
	if err, failed := replies[c.position].(error); failed {
		return "", fmt.Errorf("redis: %w", err)
	}
	return replies[c.position].(string), nil
}

func (p *pipeline) isCluster() bool {
	_, cluster := p.client.(*redis.ClusterClient)
	return cluster
}

func (p *pipeline) flush(grouped []*group.Call[*call]) {
	pass := p.pass.Load()
	err := p.send(commandsFor(grouped, p.isCluster()), pass)
	for _, c := range grouped {
		reply := c.Request.command.reply
		switch c.Err = reply.Err(); {
		case c.Err == nil && reply.Val() == nil:
			c.Err = errors.Join(errors.New("redis gave no reply"), err)
		case pass != nil && redis.HasErrorPrefix(c.Err, "NOSCRIPT"):
			pass.refused.Store(true)
			c.Err = ErrRecovering
		}
	}
}

func (p *pipeline) send(commands []*command, pass *pass) error {
	ctx := context.Background()
	copyFor := func(c *command) *redis.Script {
		if pass == nil || c.anyServer || pass.copies[c.script] == nil {
			return c.script
		}
		return pass.copies[c.script]
	}
	sendAll := func(pipe redis.Pipeliner) error {
		for _, c := range commands {
			c.reply = copyFor(c).EvalSha(ctx, pipe, c.keys, c.args...)
		}
		_, err := pipe.Exec(ctx)
		return err
	}
	// Redis syncs after each 16 KiB that it reads, unless a transaction makes it read all first.
	// A cluster has no transaction across shards, and a full Redis refuses one whatever is in it.
	var err error
	together := !p.isCluster() && len(commands) > 1
	if together {
		err = sendAll(p.client.TxPipeline())
	}
	if !together || redis.IsExecAbortError(err) {
		err = sendAll(p.client.Pipeline())
	}
	if err == nil {
		return nil
	}
	again := p.client.Pipeline()
	for _, c := range commands {
		if copyFor(c) == c.script && redis.HasErrorPrefix(c.reply.Err(), "NOSCRIPT") {
			c.reply = c.script.Eval(ctx, again, c.keys, c.args...)
		}
	}
	_, againErr := again.Exec(ctx)
	return errors.Join(err, againErr)
}
