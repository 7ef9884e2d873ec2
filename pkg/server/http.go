package server

import (
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/api"
	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/runner"
	"github.com/belay-engine/belay/pkg/scheduler"
)

func (s *Server) serve() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeHealth(w, nil) })
	mux.HandleFunc("GET /healthz/readiness", func(w http.ResponseWriter, _ *http.Request) { writeHealth(w, s.health.Ready()) })
	mux.Handle("GET /metrics", s.metricsHandler())
	if s.Schedules {
		mux.HandleFunc(scheduler.WebhookPath, s.Scheduler.ServeWebhook)
		mux.HandleFunc(runner.ResumePath, s.Scheduler.ServeResume)
		mux.Handle("/", api.New(s.Scheduler, s.APIKey))
	}
	s.http = &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.health.Draining() { // callers then reconnect elsewhere, and no request meets a closing connection
				w.Header().Set("Connection", "close")
			}
			mux.ServeHTTP(w, r)
		}),
	}
	s.background.Go(func() {
		if err := s.http.Serve(s.Listener); !errors.Is(err, http.ErrServerClosed) {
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
