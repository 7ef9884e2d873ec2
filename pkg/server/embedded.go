package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/belay-engine/belay/pkg/server/health"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// The files in a data folder.
const (
	ledgerFile         = "ledger.db"
	APIKeyFile         = "api-key"
	EncryptionKeyFile  = "encryption-key"
	EventsPasswordFile = "events-password"
)

func (s *Server) openEmbedded(ctx context.Context) error {
	dir := s.DataDir
	var err error
	if s.Transient {
		dir, err = s.openTransientLedger()
	} else {
		err = s.openDataDir(ctx)
	}
	if err != nil {
		return err
	}
	embedded := &broker{dir: dir, durable: !s.Transient, reserve: s.MinFreeBytes}
	s.broker, s.closers = embedded, append(s.closers, embedded.stop)
	options := []nats.Option{nats.InProcessServer(embedded)}
	if s.EventsListener != nil {
		password, err := StoredKey(s.Events.Password, filepath.Join(dir, EventsPasswordFile))
		if err != nil {
			return err
		}
		embedded.authenticator = newAuthenticator(password)
		options = append(options, nats.Token(embedded.authenticator.ownToken))
	}
	if err := embedded.start(); err != nil {
		return err
	}
	if embedded.durable {
		s.checks = append(s.checks, health.Check{Name: "disk", Run: embedded.check})
	}
	return s.openStreams(ctx, streams.Config{Options: options, InMemory: s.Transient})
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
func (s *Server) openDataDir(ctx context.Context) error {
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
	if err := s.seed(ctx, l); err != nil {
		return err
	}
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
