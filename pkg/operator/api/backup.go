package api

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/backup"
)

func (a *api) sendBackup(w http.ResponseWriter, r *http.Request) error {
	copiable, ok := a.Ledger.(backup.Ledger)
	if !ok {
		return errors.New("this ledger cannot be copied")
	}
	// A ledger that is being checked for lost writes may hold states that must not go on.
	if err := copiable.Check(r.Context()); err != nil {
		return fmt.Errorf("%w: %w", scheduler.ErrUnavailable, err)
	}
	begin(w, http.StatusOK, client.BackupType)
	result := "whole"
	if err := backup.Write(r.Context(), backup.Stores{Streams: a.Streams, Ledger: copiable}, w); err != nil {
		slog.Warn("a backup failed", "error", err)
		result = "failed"
	}
	if entry, audited := r.Context().Value(entryKey{}).(*pb.AuditEntry); audited {
		entry.Result = result
	}
	return nil
}
