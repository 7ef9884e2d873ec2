package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	natsserver "github.com/nats-io/nats-server/v2/server"
)

// broker is the embedded nats-server. After one failed write, that server
// refuses every later one, so the broker replaces it when the disk works again.
// To the rest of the process this looks like a restart of an outside server.
type broker struct {
	dir     string
	durable bool
	// reserve is the free space that is kept for running executions to finish in.
	reserve int64
	// authenticator is nil unless publishers can connect.
	authenticator *authenticator
	server        atomic.Pointer[natsserver.Server]
}

func (b *broker) start() error {
	// A server that starts on a full disk leaves out the streams that it cannot recover.
	if err := b.tryWriting(); err != nil {
		return err
	}
	options := &natsserver.Options{
		ServerName: "belay", DontListen: true, NoSigs: true, JetStream: true, StoreDir: b.dir, SyncAlways: b.durable,
		// Left unset, these would be shares of what happens to be free at start.
		JetStreamMaxMemory: math.MaxInt64 / 2, JetStreamMaxStore: math.MaxInt64 / 2,
	}
	if b.authenticator != nil {
		options.CustomClientAuthentication = b.authenticator
	}
	server, err := natsserver.NewServer(options)
	if err != nil {
		return err
	}
	b.stop()
	server.SetLoggerV2(natsLog{}, false, false, false)
	server.Start()
	defer b.server.Store(server) // last, so that no publisher comes before its account
	if b.authenticator != nil {
		if err := b.authenticator.openAccount(server); err != nil {
			return err
		}
	}
	if !server.JetStreamEnabled() {
		return fmt.Errorf("the embedded nats-server could not start in %s", b.dir)
	}
	return nil
}

func (b *broker) stop() {
	if server := b.server.Load(); server != nil {
		if !b.durable { // Shutdown would give the pulls of a client that has gone 50 ms to hear of it
			_ = server.ShutdownJetStream()
		}
		server.Shutdown()
		server.WaitForShutdown()
	}
}

// InProcessConn connects a client to the server of the moment.
func (b *broker) InProcessConn() (net.Conn, error) { return b.server.Load().InProcessConn() }

// check is a health.Check, and must not be called concurrently.
func (b *broker) check(context.Context) error {
	free, err := freeSpace(b.dir)
	if err != nil {
		return err
	}
	if free < b.reserve {
		return fmt.Errorf("the disk of %s has %s free, and needs %s (BELAY_MIN_FREE_BYTES)",
			b.dir, humanize.IBytes(uint64(free)), humanize.IBytes(uint64(b.reserve)))
	}
	if server := b.server.Load(); server.JetStreamEnabled() && !hasBrokenStore(server) {
		return nil
	}
	if err := b.start(); err != nil {
		return err
	}
	slog.Info("the embedded nats-server was restarted after a failed write")
	return nil
}

// hasBrokenStore looks only for failed writes and streams. The server's other checks
// fail for a moment on a busy machine, and while a consumer is being made or removed.
func hasBrokenStore(server *natsserver.Server) bool {
	problems := server.Healthz(&natsserver.HealthzOptions{Details: true}).Errors
	return slices.ContainsFunc(problems, func(problem natsserver.HealthzError) bool {
		return problem.Type == natsserver.HealthzErrorStream || strings.Contains(problem.Error, "write error")
	})
}

func (b *broker) tryWriting() error {
	file, err := os.CreateTemp(b.dir, "trial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, 64<<10))
	return errors.Join(err, file.Close())
}

// natsLog passes on what the embedded server has to say about trouble.
type natsLog struct{}

func (natsLog) Noticef(string, ...any)           {}
func (natsLog) Debugf(string, ...any)            {}
func (natsLog) Tracef(string, ...any)            {}
func (natsLog) Warnf(format string, args ...any) { slog.Debug("nats: " + fmt.Sprintf(format, args...)) }
func (natsLog) Errorf(format string, args ...any) {
	slog.Error("nats: " + fmt.Sprintf(format, args...))
}
func (l natsLog) Fatalf(format string, args ...any) { l.Errorf(format, args...) }
