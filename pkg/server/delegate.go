package server

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/n8n/delegate"
)

// tidiesWithin bounds the removal of a transient process's helpers.
const tidiesWithin = 15 * time.Second

// openDelegator lets the user's n8n adopt the nodes that no type here runs, if there is one.
func (s *Server) openDelegator() (err error) {
	if s.N8N.URL == "" && s.N8N.APIKey == "" {
		return nil
	}
	if s.Delegator, err = delegate.New(s.N8N); err != nil {
		return err
	}
	s.Nodes = append(slices.Clip(s.Nodes), s.Delegator.Spec())
	s.closers = append(s.closers, s.closeDelegator)
	return nil
}

func (s *Server) closeDelegator() {
	defer s.Delegator.Close()
	if !s.Transient {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), tidiesWithin)
	defer cancel()
	if err := s.Delegator.RemoveAll(ctx); err != nil {
		slog.Warn("this run's helper workflows are left in n8n", "error", err)
	}
}
