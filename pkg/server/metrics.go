package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"os"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/telemetry"
	"github.com/belay-engine/belay/pkg/worker"
)

// openTracer comes before all else, so that it closes last and exports the spans of a drain.
func (s *Server) openTracer(ctx context.Context) (err error) {
	service := "belay-worker"
	if s.DataDir != "" || s.Transient {
		service = "belay"
	} else if s.Schedules {
		service = "belay-scheduler"
	}
	s.tracer, err = telemetry.NewTracer(ctx, service, os.Getenv, s.metrics)
	s.closers = append(s.closers, s.tracer.Close)
	return err
}

func (s *Server) ended(summary *pb.Summary) {
	s.metrics.Ended(summary)
	if !s.Transient { // `belay run` tells of the end in its own words
		telemetry.LogEnded(summary, engine.NeedsDeadLetter(summary))
	}
}

func (s *Server) metricsHandler() http.Handler {
	handler := s.metrics.Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, workflow := range s.Catalog.Workflows() {
			if workflow.Published != "" && (s.Queues != nil || s.HandlesErrors) {
				s.metrics.Expect(workflow.Id)
			}
		}
		handler.ServeHTTP(w, r)
	})
}

func (s *Server) watchWorker(w *worker.Worker) {
	gauge := func(name, help string, pick func(source worker.Source, used int) int) {
		s.metrics.Gauge(name, help, []string{"queue"}, func(_ context.Context, report telemetry.Report) error {
			w.EachSource(func(source worker.Source, used int) { report(float64(pick(source, used)), source.Name) })
			return nil
		})
	}
	gauge("slots", "Executions that this worker may run at once.", func(source worker.Source, _ int) int { return source.Slots })
	gauge("slots_in_use", "Executions that this worker is running.", func(_ worker.Source, used int) int { return used })
}

// watchStores adds the gauges that describe the whole fleet. Every scheduler reports the same values.
func (s *Server) watchStores() {
	m, byQueue, byWorkflow := s.metrics, []string{"queue"}, []string{"workflow"}
	m.Gauge("queue_depth", "Tasks that are queued or running.", byQueue,
		s.eachQueue(func(_ context.Context, _ string, depth int) (float64, error) { return float64(depth), nil }))
	m.Gauge("queue_oldest_task_age_seconds", "How long the oldest task has waited for a worker.", byQueue,
		s.eachQueue(func(ctx context.Context, queue string, _ int) (float64, error) {
			age, err := s.streams.OldestTask(ctx, queue)
			return age.Seconds(), err
		}))
	m.Gauge("oldest_unreported_failure_age_seconds", "How long the oldest failure has waited for its dead letter or error workflow.", nil,
		func(ctx context.Context, report telemetry.Report) error {
			age, err := s.streams.OldestFailure(ctx)
			report(age.Seconds())
			return err
		})
	m.Gauge("waiting_executions", "Executions that have given up their worker at least once, and have not ended.", nil,
		func(ctx context.Context, report telemetry.Report) error {
			count, err := s.streams.CountParked(ctx)
			report(float64(count))
			return err
		})
	m.Gauge("overdue_waits", "Executions whose wait should have ended, as of the latest sweep.", nil,
		func(_ context.Context, report telemetry.Report) error {
			report(float64(s.Scheduler.OverdueWaits()))
			return nil
		})
	m.Gauge("dead_letters", "Dead letters that are open.", byWorkflow, s.readDeadLetters)
	m.Gauge("schedule_last_tick_timestamp_seconds", "When a workflow's schedule last fired.", byWorkflow,
		s.eachClock(func(clock scheduler.Clock) time.Time { return clock.Last }, time.Time.After))
	m.Gauge("schedule_next_tick_timestamp_seconds", "A workflow's first tick that has not fired. It lies in the past if the schedule is stuck.", byWorkflow,
		s.eachClock(func(clock scheduler.Clock) time.Time { return clock.Next }, time.Time.Before))
	m.Gauge("workflow_info", "Always 1; gives the name of a published workflow.", []string{"workflow", "name"}, s.readNames)
}

func (s *Server) eachQueue(read func(ctx context.Context, queue string, depth int) (float64, error)) func(context.Context, telemetry.Report) error {
	return func(ctx context.Context, report telemetry.Report) error {
		backlog, err := s.streams.Backlog(ctx)
		if err != nil {
			return err
		}
		depths := map[string]int{journal.DefaultQueue: 0, journal.ErrorQueue: 0}
		maps.Copy(depths, backlog)
		for queue, depth := range depths {
			value, err := read(ctx, queue, depth)
			if err != nil {
				return err
			}
			report(value, queue)
		}
		return nil
	}
}

func (s *Server) readDeadLetters(ctx context.Context, report telemetry.Report) error {
	counts, err := s.Scheduler.History.CountLetters(ctx)
	byLabel := map[string]int{telemetry.OtherWorkflows: 0}
	for id, count := range counts {
		byLabel[s.metrics.Workflow(id)] += count
	}
	for label, count := range byLabel {
		report(float64(count), label)
	}
	return err
}

// eachClock reports one time for each workflow label: among its schedules, the one that wins.
func (s *Server) eachClock(pick func(scheduler.Clock) time.Time, wins func(a, b time.Time) bool) func(context.Context, telemetry.Report) error {
	return func(ctx context.Context, report telemetry.Report) error {
		clocks, err := s.Scheduler.Clocks(ctx)
		byLabel := map[string]time.Time{}
		for _, clock := range clocks {
			label, at := s.metrics.Workflow(clock.WorkflowID), pick(clock)
			if best, seen := byLabel[label]; !at.IsZero() && (!seen || wins(at, best)) {
				byLabel[label] = at
			}
		}
		for label, at := range byLabel {
			report(float64(at.Unix()), label)
		}
		return err
	}
}

func (s *Server) readNames(_ context.Context, report telemetry.Report) error {
	for _, workflow := range s.Catalog.Workflows() {
		if workflow.Published != "" && s.metrics.Workflow(workflow.Id) == workflow.Id {
			report(1, workflow.Id, cmp.Or(workflow.Name, workflow.Id))
		}
	}
	return nil
}
