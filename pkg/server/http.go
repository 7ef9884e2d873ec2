package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/operator/api"
	"github.com/belay-engine/belay/pkg/operator/console"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

func (s *Server) serve() {
	public := s.healthMux()
	admin := public
	if s.AdminListener != nil {
		admin = s.healthMux()
	}
	admin.Handle("GET /metrics", s.metricsHandler())
	if s.Schedules {
		public.HandleFunc(scheduler.WebhookPath, s.Scheduler.ServeWebhook)
		public.HandleFunc(runner.ResumePath, s.Scheduler.ServeResume)
		keys := access.NewKeys(s.Catalog, s.APIKey)
		handler := api.New(s.Operator, s.Scheduler.Config, keys, s.audit, s.eraser)
		operating := http.NewServeMux()
		admin.Handle("/", countingReads(operating))
		operating.Handle("/", handler)
		console.Mount(operating, console.Config{Scheduler: s.Scheduler, Operator: s.Operator, Keys: keys, API: handler, TraceURL: s.TraceURL})
	}
	s.http = &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.health.Draining() { // callers then reconnect elsewhere, and no request meets a closing connection
				w.Header().Set("Connection", "close")
			}
			r.Context().Value(muxKey{}).(*http.ServeMux).ServeHTTP(w, withStallLimit(w, r, s.Limits.StallTime))
		}),
		BaseContext: func(listener net.Listener) context.Context {
			ctx := capacity.WithPool(context.Background(), s.capacity)
			if listener.(stallListener).Listener == s.AdminListener {
				return context.WithValue(ctx, muxKey{}, admin)
			}
			return context.WithValue(ctx, muxKey{}, public)
		},
	}
	s.listen(s.Listener)
	if s.AdminListener != nil {
		s.listen(s.AdminListener)
	}
}

// countingReads makes operators' reads wait for room for the journals that they show.
func countingReads(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			ctx, account := capacity.Open(r.Context(), operator.AccountOwner)
			defer account.Close()
			r = r.WithContext(ctx)
		}
		next.ServeHTTP(w, r)
	})
}

// muxKey finds, in a request's context, the routes of the listener that it came in on.
type muxKey struct{}

func (s *Server) healthMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeHealth(w, nil) })
	mux.HandleFunc("GET /healthz/readiness", func(w http.ResponseWriter, _ *http.Request) { writeHealth(w, s.health.Ready()) })
	return mux
}

func (s *Server) listen(listener net.Listener) {
	s.background.Go(func() {
		if err := s.http.Serve(stallListener{listener, s.Limits.StallTime}); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the listener failed", "error", err)
		}
	})
}

// writeHealth needs no key, so the cause stays in the log.
func writeHealth(w http.ResponseWriter, problem error) {
	w.Header().Set("Content-Type", "application/json")
	status := "ok"
	if problem != nil {
		status = "unavailable"
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = w.Write(item.AppendJSON(nil, item.NewObject(1).SetText("status", status)))
}
