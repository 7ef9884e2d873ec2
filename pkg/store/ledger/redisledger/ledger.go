// Package redisledger keeps the ledger in Redis 7 or later.
//
// An execution is one hash. Executions are spread over shards, each with a
// hash tag of its own, so that a script's keys share a slot in a cluster.
// Concurrent calls go in one pipeline, which Redis covers with one sync.
package redisledger

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// shards is part of the stored format.
const shards = 16

// Ledger implements ledger.Ledger.
type Ledger struct {
	// Supervised keeps the ledger closed, after Redis has been replaced or emptied, until Recover has
	// run. Otherwise Check takes Redis as it finds it. It must be set before the first Check.
	Supervised bool

	*pipeline
	prefix    string
	shards    [shards]shard
	addresses sync.Map
	memory    memory
	// checking makes Checks take turns, so that an older finding never replaces a newer one.
	checking chan struct{}
	// usedUntil is when this process may last have written to the servers that it last passed. Checking guards it.
	usedUntil time.Time
}

type shard struct {
	entries, listings, epochKey, holderKey string
	holder                                 atomic.Pointer[holder]
}

// Open prepares a ledger whose keys start with prefix. It is usable once Check has passed.
func Open(address, prefix string, trust *tls.Config) (*Ledger, error) {
	client, addresses, err := dial(address, trust)
	if err != nil {
		return nil, err
	}
	l := newLedger(client, prefix)
	for _, address := range addresses {
		l.addresses.Store(address, true)
	}
	if cluster, ok := client.(*redis.ClusterClient); ok {
		cluster.OnNewNode(func(server *redis.Client) { l.addresses.Store(server.Options().Addr, true) })
	} else {
		client.AddHook(dialWatcher{&l.addresses})
	}
	return l, nil
}

func newLedger(client redis.UniversalClient, prefix string) *Ledger {
	l := &Ledger{pipeline: newPipeline(client), prefix: prefix, checking: make(chan struct{}, 1)}
	for i := range l.shards {
		s, tag := &l.shards[i], fmt.Sprintf("%s:{%d}:", prefix, i)
		s.entries, s.listings, s.epochKey, s.holderKey = tag, tag+"labels", tag+"epoch", tag+"holder" // the stored name of the listings cannot change
		s.holder.Store(&holder{})
	}
	return l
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

func (l *Ledger) locate(id uint64) (*shard, string) {
	s := &l.shards[id%shards]
	return s, s.entries + strconv.FormatUint(id, 10)
}

// Acquire implements ledger.Ledger.
func (l *Ledger) Acquire(ctx context.Context, claim ledger.Claim) (ledger.Entry, error) {
	s, key := l.locate(claim.ID)
	return decodeEntry(l.run(ctx, l.acquire, []string{key, s.epochKey},
		claim.Token, claim.Lease.Milliseconds(), claim.Create, claim.Known, claim.SuspectFrom, l.Epoch(claim.ID), claim.Untouched, claim.MostBytes))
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
	case "recovering":
		return ledger.Entry{}, ErrRecovering
	}
	entry := ledger.Entry{
		Forgotten: fields[0] == "forgotten", Parts: int(fields[1].(int64)), Takeovers: int(fields[2].(int64)),
		Stop: fields[3].(string), Head: []byte(fields[4].(string)), Lost: fields[0] == "lost",
		PartsRead: int(fields[5].(int64)), NextBytes: int(fields[6].(int64)),
	}
	for _, part := range fields[7:] {
		entry.Journal = append(entry.Journal, part.(string)...)
	}
	return entry, nil
}

// Commit implements ledger.Ledger.
func (l *Ledger) Commit(ctx context.Context, w ledger.Write) (string, error) {
	stop, err := l.runMerged(ctx, l.callFor(w))
	switch {
	case redis.IsOOMError(err) && w.CanWait:
		return "", ledger.ErrFull
	case stop == "fenced":
		return "", ledger.ErrFenced
	}
	return stop, err
}

func (l *Ledger) callFor(w ledger.Write) *call {
	s, key := l.locate(w.ID)
	c := &call{merges: s, bytes: len(w.Part) + len(w.Head)}
	if w.Forget > 0 {
		c.script, c.keys, c.args = l.forget, []string{key, s.listings}, []any{w.Token, w.Forget.Milliseconds(), w.Head, w.ID}
		return c
	}
	var epoch, notAfter string
	if w.Creation != nil && s.holder.Load().accepts(w.Creation) {
		epoch, notAfter = w.Creation.Epoch, strconv.FormatInt(w.Creation.NotAfter.UnixMilli(), 10)
	}
	c.script, c.keys = l.commit, []string{key, s.listings, s.epochKey}
	c.args = []any{w.Token, w.Lease.Milliseconds(), w.Known, w.Part, w.Head, w.ID, w.Listing, w.Unfinished, epoch, notAfter}
	l.memory.written.Add(int64(len(w.Part)))
	if w.CanWait && l.memory.mayRefuse(len(w.Part)) {
		c.script = l.commitIfRoom
	}
	return c
}

// RequestStop implements ledger.Ledger.
func (l *Ledger) RequestStop(ctx context.Context, id uint64, reason string) error {
	_, key := l.locate(id)
	_, err := l.run(ctx, l.stop, []string{key}, reason, ledger.EarlyStopLasts.Milliseconds(), journal.UndoFirst)
	return err
}

// Listings implements ledger.Ledger.
func (l *Ledger) Listings(ctx context.Context) (map[uint64]string, error) {
	listings := map[uint64]string{}
	for i := range l.shards {
		fields, err := l.client.HGetAll(ctx, l.shards[i].listings).Result()
		if err != nil {
			return nil, fmt.Errorf("redis: %w", err)
		}
		for field, listing := range fields {
			if id, err := strconv.ParseUint(field, 10, 64); err == nil {
				listings[id] = listing
			}
		}
	}
	return listings, nil
}

func (l *Ledger) reservedKey(key string) string { return l.prefix + ":reserved:" + key }
func (l *Ledger) swappedKey(key string) string  { return l.prefix + ":swapped:" + key }

// Reserve implements ledger.Ledger.
func (l *Ledger) Reserve(ctx context.Context, key string, value []byte, keep time.Duration) ([]byte, error) {
	reply, err := l.run(ctx, l.reserve, []string{l.reservedKey(key)}, value, keep.Milliseconds())
	if err != nil {
		return nil, err
	}
	stands, err := reply.Text()
	return []byte(stands), err
}

// Release implements ledger.Ledger.
func (l *Ledger) Release(ctx context.Context, key string, value []byte) error {
	_, err := l.run(ctx, l.swap, []string{l.reservedKey(key)}, value, "", 0)
	return err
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
func (l *Ledger) Epoch(id uint64) string { return l.shards[id%shards].holder.Load().epoch }

// Close implements ledger.Ledger.
func (l *Ledger) Close() error {
	err := l.client.Close()
	l.calls.Close()
	return err
}
