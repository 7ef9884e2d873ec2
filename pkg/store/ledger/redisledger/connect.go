package redisledger

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// patience bounds one round trip, which can carry a whole execution's data.
const patience = 30 * time.Second

// dial makes a client from a URL whose scheme is redis or rediss, with
// "+sentinel" or "+cluster" after it for those set-ups. It also returns the
// addresses that the URL names. The client never repeats a command by itself.
func dial(address string, trust *tls.Config) (redis.UniversalClient, []string, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, nil, errors.New("it is not a URL") // the error would repeat the password
	}
	scheme, setup, _ := strings.Cut(parsed.Scheme, "+")
	parsed.Scheme = scheme
	secure := func(fromURL *tls.Config) *tls.Config {
		switch {
		case fromURL == nil:
			return nil
		case trust == nil:
			return &tls.Config{MinVersion: tls.VersionTLS12} // the name to check is that of each server dialled
		}
		return trust
	}
	switch setup {
	case "":
		o, err := redis.ParseURL(parsed.String())
		if err != nil {
			return nil, nil, err
		}
		o.MaxRetries, o.DialerRetries, o.ReadTimeout, o.ContextTimeoutEnabled, o.TLSConfig = -1, 1, patience, true, secure(o.TLSConfig)
		return redis.NewClient(o), []string{o.Addr}, nil
	case "sentinel":
		o, err := redis.ParseFailoverURL(parsed.String())
		if err != nil {
			return nil, nil, err
		}
		o.MaxRetries, o.DialerRetries, o.ReadTimeout, o.ContextTimeoutEnabled, o.TLSConfig = -1, 1, patience, true, secure(o.TLSConfig)
		return redis.NewFailoverClient(o), o.SentinelAddrs, nil
	case "cluster":
		o, err := redis.ParseClusterURL(parsed.String())
		if err != nil {
			return nil, nil, err
		}
		o.MaxRetries, o.DialerRetries, o.ReadTimeout, o.ContextTimeoutEnabled, o.TLSConfig = -1, 1, patience, true, secure(o.TLSConfig)
		return redis.NewClusterClient(o), o.Addrs, nil
	}
	return nil, nil, fmt.Errorf("unknown set-up %q; use redis+sentinel or redis+cluster", setup)
}

// ErrUnsafe means that Redis is set up in a way that can lose executions.
var ErrUnsafe = errors.New("this Redis can lose data")

// checkServers checks each server that holds a shard. A cluster goes on
// listing a dead master after its failover, so its own list will not do.
func (l *Ledger) checkServers(ctx context.Context) error {
	cluster, clustered := l.client.(*redis.ClusterClient)
	if !clustered {
		return checkSafety(ctx, l.client)
	}
	checked := map[*redis.Client]bool{}
	for i := range l.shards {
		master, err := cluster.MasterForKey(ctx, l.shards[i].epochKey)
		if err == nil && !checked[master] {
			checked[master], err = true, checkSafety(ctx, master)
		}
		if err != nil {
			cluster.ReloadState(ctx) // a dead master sends no redirect
			return err
		}
	}
	return nil
}

// checkSafety reads INFO, which managed services allow where they forbid CONFIG.
func checkSafety(ctx context.Context, server redis.Cmdable) error {
	info, err := server.Info(ctx, "memory", "persistence").Result()
	switch {
	case err != nil:
		return err
	case !strings.Contains(info, "maxmemory_policy:noeviction"):
		return fmt.Errorf("%w: it evicts keys; set `maxmemory-policy noeviction`", ErrUnsafe)
	case !strings.Contains(info, "aof_enabled:1"):
		return fmt.Errorf("%w: it has no append-only file; set `appendonly yes` and `appendfsync always`", ErrUnsafe)
	}
	return nil
}

// SyncsEveryWrite reports false if Redis says that it syncs less often.
func (l *Ledger) SyncsEveryWrite(ctx context.Context) bool {
	setting, err := l.client.ConfigGet(ctx, "appendfsync").Result()
	return err != nil || setting["appendfsync"] == "always"
}

// Addresses returns the servers that the URL names and those that the client has dialled since.
func (l *Ledger) Addresses() []string {
	var addresses []string
	for address := range l.addresses.Range {
		addresses = append(addresses, address.(string))
	}
	return addresses
}

// IsStarting reports whether an error comes from a Redis that will soon be ready.
func IsStarting(err error) bool {
	return redis.IsLoadingError(err) || redis.IsClusterDownError(err) || redis.IsReadOnlyError(err) || errors.Is(err, io.EOF)
}
