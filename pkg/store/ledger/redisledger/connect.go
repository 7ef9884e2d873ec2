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
	return IsBusy(err) || redis.IsClusterDownError(err) || redis.IsReadOnlyError(err) || errors.Is(err, io.EOF)
}

// IsBusy reports whether Redis is loading its file or being recovered, which takes as long as its data needs.
func IsBusy(err error) bool {
	return redis.IsLoadingError(err) || errors.Is(err, errLoading) || errors.Is(err, ErrRecovering)
}
