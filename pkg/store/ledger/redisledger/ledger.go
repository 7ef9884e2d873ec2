// Package redisledger keeps the ledger in Redis 7 or later.
//
// An execution is one hash. Executions are spread over shards, each with a
// hash tag of its own, so that a script's keys share a slot in a cluster.
// Concurrent calls go in one pipeline, which Redis covers with one sync.
package redisledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"embed"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/store/group"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// shards is part of the stored format.
const shards = 16

//go:embed *.lua
var scriptFiles embed.FS

// Ledger implements ledger.Ledger.
type Ledger struct {
	client    redis.UniversalClient
	prefix    string
	shards    [shards]shard
	pipeline  *group.Committer[*call]
	addresses sync.Map

	acquire, peek, commit, forget, stop, reserve, tally, roster, swap *redis.Script
}

type shard struct {
	entries, labels, epochKey string
	epoch                     atomic.Pointer[string]
}

type call struct {
	script *redis.Script
	keys   []string
	args   []any
	reply  *redis.Cmd
}

// Open prepares a ledger whose keys start with prefix. It is usable once Check has passed.
func Open(address, prefix string, trust *tls.Config) (*Ledger, error) {
	client, addresses, err := dial(address, trust)
	if err != nil {
		return nil, err
	}
	l := &Ledger{
		client: client, prefix: prefix, acquire: script("acquire"), peek: script("peek"), commit: script("commit"),
		forget: script("forget"), stop: script("stop"), reserve: script("reserve"), tally: script("tally"),
		roster: script("roster"), swap: script("swap"),
	}
	for _, address := range addresses {
		l.addresses.Store(address, true)
	}
	if cluster, ok := client.(*redis.ClusterClient); ok {
		cluster.OnNewNode(func(server *redis.Client) { l.addresses.Store(server.Options().Addr, true) })
	} else {
		client.AddHook(dialWatcher{&l.addresses})
	}
	for i := range l.shards {
		tag := fmt.Sprintf("%s:{%d}:", prefix, i)
		l.shards[i].entries, l.shards[i].labels, l.shards[i].epochKey = tag, tag+"labels", tag+"epoch"
		l.shards[i].epoch.Store(new(string))
	}
	l.pipeline = group.New(1024, 0, l.flush)
	return l, nil
}

func script(name string) *redis.Script {
	source, _ := scriptFiles.ReadFile(name + ".lua") // embedded
	return redis.NewScript(string(source))
}

// dialWatcher learns which server a sentinel has named as the master.
type dialWatcher struct{ addresses *sync.Map }

func (w dialWatcher) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := next(ctx, network, address)
		if err == nil {
			w.addresses.Store(conn.RemoteAddr().String(), true)
		}
		return conn, err
	}
}

func (dialWatcher) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (dialWatcher) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (l *Ledger) flush(calls []*group.Call[*call]) {
	ctx := context.Background()
	// Redis syncs after each 16 KiB that it reads, unless a transaction makes it
	// read all first. A cluster has no transaction across shards.
	pipe := l.client.TxPipeline()
	if _, cluster := l.client.(*redis.ClusterClient); cluster || len(calls) == 1 {
		pipe = l.client.Pipeline()
	}
	for _, c := range calls {
		c.Request.reply = c.Request.script.EvalSha(ctx, pipe, c.Request.keys, c.Request.args...)
	}
	_, err := pipe.Exec(ctx)
	if err != nil {
		// A restarted Redis has no scripts; EVAL teaches them to it again.
		for _, c := range calls {
			if redis.HasErrorPrefix(c.Request.reply.Err(), "NOSCRIPT") {
				c.Request.reply = c.Request.script.Eval(ctx, pipe, c.Request.keys, c.Request.args...)
			}
		}
		_, err = pipe.Exec(ctx)
	}
	for _, c := range calls {
		if c.Err = c.Request.reply.Err(); c.Err == nil && c.Request.reply.Val() == nil {
			c.Err = errors.Join(errors.New("redis gave no reply"), err)
		}
	}
}

func (l *Ledger) run(ctx context.Context, script *redis.Script, keys []string, args ...any) (*redis.Cmd, error) {
	c := &call{script: script, keys: keys, args: args}
	if err := l.pipeline.Do(ctx, c); err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	return c.reply, nil
}

func (l *Ledger) locate(id uint64) (*shard, string) {
	s := &l.shards[id%shards]
	return s, s.entries + strconv.FormatUint(id, 10)
}

// Acquire implements ledger.Ledger.
func (l *Ledger) Acquire(ctx context.Context, claim ledger.Claim) (ledger.Entry, error) {
	_, key := l.locate(claim.ID)
	return decodeEntry(l.run(ctx, l.acquire, []string{key}, claim.Token, claim.Lease.Milliseconds(), claim.Create, claim.Known, claim.SuspectFrom))
}

// Peek implements ledger.Ledger.
func (l *Ledger) Peek(ctx context.Context, id uint64, withJournal bool) (ledger.Entry, error) {
	_, key := l.locate(id)
	return decodeEntry(l.run(ctx, l.peek, []string{key}, withJournal))
}

func decodeEntry(reply *redis.Cmd, err error) (ledger.Entry, error) {
	if err != nil {
		return ledger.Entry{}, err
	}
	fields, err := reply.Slice()
	if err != nil {
		return ledger.Entry{}, err
	}
	switch fields[0] {
	case "missing":
		return ledger.Entry{}, ledger.ErrNotFound
	case "held":
		return ledger.Entry{}, ledger.ErrHeld
	case "suspect":
		return ledger.Entry{}, ledger.ErrSuspect
	case "ended":
		return ledger.Entry{}, ledger.ErrEnded
	}
	entry := ledger.Entry{
		Forgotten: fields[0] == "forgotten", Parts: int(fields[1].(int64)), Takeovers: int(fields[2].(int64)),
		Stop: fields[3].(string), Head: []byte(fields[4].(string)),
	}
	for _, part := range fields[5:] {
		entry.Journal = append(entry.Journal, part.(string)...)
	}
	return entry, nil
}

// Commit implements ledger.Ledger.
func (l *Ledger) Commit(ctx context.Context, w ledger.Write) (string, error) {
	s, key := l.locate(w.ID)
	var reply *redis.Cmd
	var err error
	if w.Forget > 0 {
		reply, err = l.run(ctx, l.forget, []string{key, s.labels}, w.Token, w.Forget.Milliseconds(), w.Head, w.ID)
	} else {
		args := append(make([]any, 0, 9), w.Token, w.Lease.Milliseconds(), w.Known, w.Part, w.Head, w.ID, w.Label)
		if w.Creation != nil {
			args = append(args, w.Creation.Epoch, w.Creation.NotAfter.UnixMilli())
		}
		reply, err = l.run(ctx, l.commit, []string{key, s.labels, s.epochKey}, args...)
	}
	if err != nil {
		return "", err
	}
	if reply.Val() == "fenced" {
		return "", ledger.ErrFenced
	}
	return reply.Text()
}

// RequestStop implements ledger.Ledger.
func (l *Ledger) RequestStop(ctx context.Context, id uint64, reason string) error {
	_, key := l.locate(id)
	_, err := l.run(ctx, l.stop, []string{key}, reason, ledger.EarlyStopLasts.Milliseconds())
	return err
}

// Labels implements ledger.Ledger.
func (l *Ledger) Labels(ctx context.Context) (map[uint64]string, error) {
	labels := map[uint64]string{}
	for i := range l.shards {
		fields, err := l.client.HGetAll(ctx, l.shards[i].labels).Result()
		if err != nil {
			return nil, fmt.Errorf("redis: %w", err)
		}
		for field, label := range fields {
			if id, err := strconv.ParseUint(field, 10, 64); err == nil {
				labels[id] = label
			}
		}
	}
	return labels, nil
}

// Reserve implements ledger.Ledger.
func (l *Ledger) Reserve(ctx context.Context, key string, value []byte, keep time.Duration) ([]byte, error) {
	reply, err := l.run(ctx, l.reserve, []string{l.prefix + ":reserved:" + key}, value, keep.Milliseconds())
	if err != nil {
		return nil, err
	}
	stands, err := reply.Text()
	return []byte(stands), err
}

// Tally implements ledger.Ledger.
func (l *Ledger) Tally(ctx context.Context, key string, member uint64, window time.Duration) (int, error) {
	reply, err := l.run(ctx, l.tally, []string{l.prefix + ":tally:" + key}, member, window.Milliseconds())
	if err != nil {
		return 0, err
	}
	return reply.Int()
}

// Epoch implements ledger.Ledger.
func (l *Ledger) Epoch(id uint64) string { return *l.shards[id%shards].epoch.Load() }

// Check implements ledger.Ledger. It also refuses a Redis that can lose data, with ErrUnsafe.
func (l *Ledger) Check(ctx context.Context) error {
	if err := l.checkServers(ctx); err != nil {
		return fmt.Errorf("redis: %w", err)
	}
	failures := make([]error, shards)
	var all sync.WaitGroup
	for i := range l.shards {
		all.Go(func() {
			reply, err := l.run(ctx, l.reserve, []string{l.shards[i].epochKey}, rand.Text()[:10], 0)
			if failures[i] = err; err == nil {
				l.shards[i].epoch.Store(new(reply.Val().(string)))
			}
		})
	}
	all.Wait()
	return cmp.Or(failures...)
}

// Close implements ledger.Ledger.
func (l *Ledger) Close() error {
	err := l.client.Close()
	l.pipeline.Close()
	return err
}
