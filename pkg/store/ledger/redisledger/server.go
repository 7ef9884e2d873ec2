package redisledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// ErrUnsafe means that Redis is set up in a way that can lose executions.
var ErrUnsafe = errors.New("this Redis can lose data")

var errLoading = errors.New("it is still loading its data")

// server is a master as INFO describes it. Managed services allow that where they forbid CONFIG.
type server struct {
	client *redis.Client
	// life changes when the server is restarted or promoted, the two ways to lose acknowledged writes.
	life                  string
	promoted, replicated  bool
	usedMemory, maxMemory int64
}

type informer interface {
	Info(context.Context, ...string) *redis.StringCmd
}

func readInfo(ctx context.Context, client informer) (map[string]string, error) {
	text, err := client.Info(ctx, "server", "memory", "persistence", "replication").Result()
	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info, err
}

func inspect(ctx context.Context, client informer) (*server, error) {
	info, err := readInfo(ctx, client)
	if err != nil {
		return nil, err
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(info[name], 10, 64) // 0 for what the server does not say
		return n
	}
	switch {
	case info["loading"] == "1": // it denies having an append-only file while it reads it
		return nil, errLoading
	case info["maxmemory_policy"] != "noeviction":
		return nil, fmt.Errorf("%w: it evicts keys; set `maxmemory-policy noeviction`", ErrUnsafe)
	case info["aof_enabled"] != "1":
		return nil, fmt.Errorf("%w: it has no append-only file; set `appendonly yes` and `appendfsync always`", ErrUnsafe)
	}
	formerMaster := strings.TrimLeft(info["master_replid2"], "0")
	return &server{
		life: info["run_id"] + formerMaster, promoted: formerMaster != "", replicated: number("connected_slaves") > 0,
		usedMemory: number("used_memory") - number("mem_not_counted_for_evict") - number("mem_clients_normal"), maxMemory: number("maxmemory"),
	}, nil
}

// isLossy reports whether whatever takes the server's place may lack writes that it has acknowledged.
func (s *server) isLossy(ctx context.Context) bool {
	return s.replicated || s.client.ConfigGet(ctx, "appendfsync").Val()["appendfsync"] != "always"
}

// load gives the server a pass's scripts, unless another has taken its place. One connection reaches one process.
func (s *server) load(ctx context.Context, issued *pass) error {
	conn := s.client.Conn()
	defer conn.Close()
	reached, err := inspect(ctx, conn)
	if err != nil {
		return err
	}
	if reached.life != s.life {
		return ErrRecovering
	}
	for _, script := range issued.copies {
		if err := script.Load(ctx, conn).Err(); err != nil {
			return err
		}
	}
	return nil
}

// masters are the servers that hold the ledger.
type masters struct {
	all     []*server
	ofShard [shards]*server
}

func (m masters) lives() string {
	var lives []string
	for _, s := range m.all {
		lives = append(lives, s.life)
	}
	return strings.Join(lives, " ")
}

// inspectMasters goes by the shards, because a cluster goes on listing a dead master after its failover.
func (l *Ledger) inspectMasters(ctx context.Context) (m masters, err error) {
	for i := range l.shards {
		if m.ofShard[i], err = l.inspectMaster(ctx, l.shards[i].epochKey, &m); err != nil {
			if cluster, ok := l.client.(*redis.ClusterClient); ok {
				cluster.ReloadState(ctx) // a dead master sends no redirect
			}
			return m, fmt.Errorf("redis: %w", err)
		}
	}
	return m, nil
}

// inspectMaster returns the master of a key, and adds it to those known if it is new.
func (l *Ledger) inspectMaster(ctx context.Context, key string, known *masters) (*server, error) {
	client, err := l.masterOf(ctx, key)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(known.all, func(s *server) bool { return s.client == client }); at >= 0 {
		return known.all[at], nil
	}
	s, err := inspect(ctx, client)
	if err != nil {
		return nil, err
	}
	s.client, known.all = client, append(known.all, s)
	return s, nil
}

func (l *Ledger) masterOf(ctx context.Context, key string) (*redis.Client, error) {
	if cluster, ok := l.client.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return l.client.(*redis.Client), nil
}
