package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/belay-engine/belay/pkg/ledger/localledger"
	"github.com/belay-engine/belay/pkg/streams"
)

// The files in a data folder.
const (
	ledgerFile        = "ledger.db"
	APIKeyFile        = "api-key"
	EncryptionKeyFile = "encryption-key"
)

func (s *Server) openEmbedded(ctx context.Context) error {
	dir := s.DataDir
	var err error
	if s.Transient {
		dir, err = s.openTransientLedger()
	} else {
		err = s.openDataDir()
	}
	if err != nil {
		return err
	}
	embedded, err := natsserver.NewServer(&natsserver.Options{
		ServerName: "belay", DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir, SyncAlways: !s.Transient,
		// Left unset, these would be shares of what happens to be free at start.
		JetStreamMaxMemory: math.MaxInt64 / 2, JetStreamMaxStore: math.MaxInt64 / 2,
	})
	if err != nil {
		return err
	}
	embedded.SetLoggerV2(natsLog{}, false, false, false)
	embedded.Start()
	s.closers = append(s.closers, func() {
		if s.Transient { // Shutdown would give the pulls of a client that has gone 50 ms to hear of it
			_ = embedded.ShutdownJetStream()
		}
		embedded.Shutdown()
		embedded.WaitForShutdown()
	})
	if !embedded.JetStreamEnabled() {
		return fmt.Errorf("the embedded nats-server could not start in %s", dir)
	}
	return s.openStreams(ctx, streams.Config{Options: []nats.Option{nats.InProcessServer(embedded)}, InMemory: s.Transient})
}

func (s *Server) openTransientLedger() (dir string, err error) {
	if dir, err = os.MkdirTemp("", "belay-run-"); err != nil {
		return "", err
	}
	l := localledger.InMemory()
	s.ledger, s.EncryptionKey = l, rand.Text()
	s.closers = append(s.closers, func() { _ = errors.Join(l.Close(), os.RemoveAll(dir)) })
	return dir, nil
}

// openDataDir opens the ledger first, because its lock guards the whole folder.
func (s *Server) openDataDir() error {
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return err
	}
	l, err := localledger.Open(filepath.Join(s.DataDir, ledgerFile))
	if errors.Is(err, localledger.ErrLocked) {
		return fmt.Errorf("the data folder %s is in use by another process", s.DataDir)
	}
	if err != nil {
		return err
	}
	s.ledger, s.closers = l, append(s.closers, func() { _ = l.Close() })
	if s.APIKey, err = StoredKey(s.APIKey, filepath.Join(s.DataDir, APIKeyFile)); err != nil {
		return err
	}
	s.EncryptionKey, err = StoredKey(s.EncryptionKey, filepath.Join(s.DataDir, EncryptionKeyFile))
	return err
}

// StoredKey returns the given key or, if that is empty, the one in a file, which it makes the first time.
func StoredKey(given, path string) (string, error) {
	if given != "" {
		return given, nil
	}
	stored, err := os.ReadFile(path)
	if key := strings.TrimSpace(string(stored)); key != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key := rand.Text() + rand.Text()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(key + "\n")
	return key, errors.Join(err, file.Sync(), file.Close())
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
func (natsLog) Fatalf(format string, args ...any) {
	slog.Error("nats: " + fmt.Sprintf(format, args...))
}
