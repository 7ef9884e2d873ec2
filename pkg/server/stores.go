package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/store/ledger/redisledger"
	"github.com/belay-engine/belay/pkg/store/recovery"
	"github.com/belay-engine/belay/pkg/store/streams"
)

func (s *Server) openStores(ctx context.Context) error {
	if s.DataDir != "" || s.Transient {
		return s.openEmbedded(ctx)
	}
	switch {
	case s.EncryptionKey == "":
		return errors.New("BELAY_ENCRYPTION_KEY must be set, to the same text of 32 characters or more in every process")
	case s.Schedules && s.APIKey == "":
		return errors.New("BELAY_API_KEY must be set, to a text of 32 characters or more")
	}
	options, err := NATSOptions(s.Settings)
	if err != nil {
		return err
	}
	if err := awaitStore(ctx, func() error { return s.openStreams(ctx, streams.Config{URL: s.NATS.URL, Options: options}) }); err != nil {
		return err
	}
	return s.openRedis(ctx)
}

// NATSOptions returns the TLS files and the credentials that the settings name.
func NATSOptions(s settings.Settings) ([]nats.Option, error) {
	trust, err := tlsConfig(s.NATS)
	if err != nil {
		return nil, fmt.Errorf("the TLS files for NATS: %w", err)
	}
	options := []nats.Option{nats.Name("belay")}
	if trust != nil {
		options = append(options, nats.Secure(trust))
	}
	if s.NATSCredentials != "" {
		options = append(options, nats.UserCredentials(s.NATSCredentials))
	}
	return options, nil
}

func (s *Server) openStreams(ctx context.Context, config streams.Config) (err error) {
	config.Replicas, config.Owner, config.History = s.NATSReplicas, s.Schedules, s.History
	config.Conversations, config.Restoring = s.Conversations, s.restoring != nil
	if s.streams, err = streams.Open(ctx, config); err == nil {
		s.closers = append(s.closers, s.streams.Close)
	}
	return err
}

func (s *Server) dialRedis() (*redisledger.Ledger, error) {
	trust, err := tlsConfig(s.Redis)
	if err != nil {
		return nil, fmt.Errorf("the TLS files for Redis: %w", err)
	}
	redis.SetLogger(redisLog{})
	l, err := redisledger.Open(s.Redis.URL, "belay", trust)
	if err != nil {
		return nil, fmt.Errorf("BELAY_REDIS_URL: %w", err)
	}
	return l, nil
}

func (s *Server) openRedis(ctx context.Context) error {
	l, err := s.dialRedis()
	if err != nil {
		return err
	}
	s.redis = recovery.Supervise(s.life, l, s.streams)
	s.ledger, s.closers = s.redis, append(s.closers, func() { _ = l.Close() })
	if err := s.seed(ctx, l); err != nil {
		return err
	}
	if err := awaitStore(ctx, func() error { return s.redis.Check(ctx) }); err != nil {
		return err
	}
	if err := awaitStore(ctx, func() error { return s.redis.CheckPair(ctx) }); err != nil {
		return err
	}
	if !l.SyncsEveryWrite(ctx) {
		slog.Warn("Redis does not sync every write, so a power cut can undo commits; set `appendfsync always`")
	}
	return nil
}

// redisLog quiets the client, which reports every failed dial. The health monitor reports an outage once.
type redisLog struct{}

func (redisLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

// storeStartsWithin is how long a process waits for a store that starts beside it.
const storeStartsWithin = time.Minute

// awaitStore tries again while a store cannot be reached. A refusal is final.
func awaitStore(ctx context.Context, open func() error) error {
	began := time.Now()
	for tries := 0; ; tries++ {
		err := open()
		if redisledger.IsBusy(err) {
			began = time.Now()
		}
		if err == nil || !isUnreachable(err) || time.Since(began) > storeStartsWithin {
			return err
		}
		if tries%25 == 0 {
			slog.Info("waiting for a store", "error", err)
		}
		if !streams.Pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
}

func isUnreachable(err error) bool {
	cause, network := errors.AsType[*net.OpError](err)
	refusedByTLS := network && cause.Op == "remote error"
	return network && !refusedByTLS || redisledger.IsStarting(err) || streams.IsStarting(err)
}

func tlsConfig(store settings.Store) (*tls.Config, error) {
	if store.CA == "" && store.Certificate == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if store.CA != "" {
		authority, err := os.ReadFile(store.CA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s holds no certificate", store.CA)
		}
	}
	if store.Certificate != "" {
		pair, err := tls.LoadX509KeyPair(store.Certificate, store.Key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// storeAddresses returns the addresses that no node may dial, and keeps them fresh as servers come and go.
func (s *Server) storeAddresses(ctx context.Context) func() []netip.AddrPort {
	if s.redis == nil {
		return func() []netip.AddrPort { return nil } // the embedded stores do not listen
	}
	var known atomic.Pointer[[]netip.AddrPort]
	refresh := func(ctx context.Context) {
		hosts := s.redis.Addresses()
		for _, server := range s.streams.Servers() {
			if parsed, err := url.Parse(server); err == nil {
				hosts = append(hosts, parsed.Host)
			}
		}
		known.Store(new(resolve(ctx, hosts)))
	}
	refresh(ctx)
	s.background.Go(func() {
		for streams.Pause(s.life, 5*time.Second) {
			refresh(s.life)
		}
	})
	return func() []netip.AddrPort { return *known.Load() }
}

func resolve(ctx context.Context, hosts []string) []netip.AddrPort {
	var addresses []netip.AddrPort
	for _, hostPort := range hosts {
		host, service, _ := net.SplitHostPort(hostPort)
		port, _ := strconv.ParseUint(service, 10, 16)
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a store that does not resolve cannot be dialled by that name either
		for _, address := range found {
			addresses = append(addresses, netip.AddrPortFrom(address.Unmap(), uint16(port)))
		}
	}
	return addresses
}
