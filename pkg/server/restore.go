package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/backup"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
)

// Restore fills new stores from a backup, and leaves all work paused. It writes nothing unless the
// file is whole, the key fits and the stores are unused. No process starts on a restore that has failed.
func Restore(ctx context.Context, options Options, file io.ReadSeeker) (restored backup.Restored, err error) {
	s := &Server{Options: options}
	s.life, s.endLife = context.WithCancel(ctx)
	defer s.Close()
	s.restoring, err = backup.Inspect(file)
	if err != nil {
		return restored, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return restored, err
	}
	if err := s.checkRestorable(ctx); err != nil {
		return restored, err
	}
	if err := s.openRestoredStreams(ctx); err != nil {
		return restored, err
	}
	restored, err = s.restoring.Restore(ctx, file, backup.Stores{Streams: s.streams, Ledger: s.ledger.(backup.Ledger)})
	if err != nil {
		return restored, err
	}
	return restored, s.finishRestore(ctx)
}

func (s *Server) checkRestorable(ctx context.Context) error {
	if s.DataDir != "" {
		if err := s.checkNewFolder(); err != nil {
			return err
		}
	}
	if s.EncryptionKey == "" {
		return errors.New("BELAY_ENCRYPTION_KEY must be set to the key of the backup; `belay serve` keeps its own in the file " + EncryptionKeyFile)
	}
	if err := s.restoring.CheckKey(s.operatorKeys()...); err != nil || s.DataDir != "" {
		return err
	}
	l, err := s.dialRedis()
	if err != nil {
		return err
	}
	defer l.Close()
	return awaitStore(ctx, func() error { return l.CheckUnused(ctx) })
}

// checkNewFolder lets the folder hold the keys, and takes the encryption key from it if none is set.
func (s *Server) checkNewFolder() error {
	if err := localledger.CheckEpochs(s.restoring.Epochs); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.DataDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if !slices.Contains([]string{APIKeyFile, EncryptionKeyFile, "lost+found"}, entry.Name()) {
			return fmt.Errorf("%s already holds %s; a restore needs a folder with nothing in it but the keys", s.DataDir, entry.Name())
		}
	}
	if s.EncryptionKey == "" {
		stored, _ := os.ReadFile(filepath.Join(s.DataDir, EncryptionKeyFile)) // with no file, there is no key
		s.EncryptionKey = strings.TrimSpace(string(stored))
	}
	return nil
}

func (s *Server) openRestoredStreams(ctx context.Context) error {
	if err := s.openStores(ctx); err != nil {
		return err
	}
	if _, err := s.streams.OpenAudit(ctx, s.AuditAge); err != nil || !s.restoring.HasEvents {
		return err
	}
	_, err := s.streams.Events(ctx, 0) // a scheduler sets its limit
	return err
}

// seed gives a new ledger the backup's epochs, which the tasks in it name.
func (s *Server) seed(ctx context.Context, l backup.Ledger) error {
	if s.restoring == nil {
		return nil
	}
	return l.Seed(ctx, s.restoring.Epochs)
}

func (s *Server) finishRestore(ctx context.Context) error {
	if err := s.openCatalog(ctx); err != nil {
		return err
	}
	began := s.restoring.Began
	reason := "restored from the backup of " + began.UTC().Format(time.RFC3339) + "; unfinished executions may repeat the writes that they made after it"
	if _, err := s.Catalog.Pause(ctx, everythingPaused(), reason); err != nil {
		return err
	}
	if err := scheduler.SkipIDs(ctx, s.streams, began); err != nil {
		return err
	}
	return s.streams.FinishRestore(ctx)
}

func everythingPaused() string { return policy.PauseKey(policy.PauseWorkflow, policy.EveryWorkflow) }

// warnIfPaused tells whoever starts a restored Belay why nothing runs.
func (s *Server) warnIfPaused() {
	for _, pause := range s.Catalog.Pauses() {
		if pause.Key == everythingPaused() && pause.Resumed == 0 {
			slog.Warn("all work is paused until `belay resume all`", "reason", pause.Reason)
		}
	}
}
