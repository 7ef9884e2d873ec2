// Package server puts a process together from its roles and its stores, and takes it apart in the right order.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/erasure"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/server/health"
	"github.com/belay-engine/belay/pkg/server/settings"
	"github.com/belay-engine/belay/pkg/store/backup"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/recovery"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/store/turn"
	"github.com/belay-engine/belay/pkg/telemetry"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Options say what a process does.
type Options struct {
	settings.Settings
	Nodes []node.Spec
	// Listener may be nil for a process that serves no HTTP.
	Listener net.Listener
	// AdminListener, if set, takes the API, the console and the metrics from Listener.
	AdminListener net.Listener
	// EventsListener, if set, takes NATS clients that publish events. It needs DataDir.
	EventsListener net.Listener

	// Schedules makes it a scheduler. Queues are the task queues that it works
	// on, and HandlesErrors has it run error workflows and write dead letters.
	Schedules     bool
	Queues        []string
	HandlesErrors bool

	// DataDir, if set, holds embedded stores, in place of NATS and Redis.
	// Transient keeps them in memory, for one run, and fires no schedules.
	DataDir   string
	Transient bool
	DryRun    func(summary, request string)
	Observer  runner.Observer
}

// Server is a running process.
type Server struct {
	Options
	Catalog *catalog.Catalog
	// Scheduler and Operator are nil unless the process is a scheduler.
	Scheduler *scheduler.Scheduler
	Operator  *operator.Operator
	// Delegator is nil unless an n8n is set.
	Delegator *delegate.Delegator

	streams *streams.Streams
	audit   streams.Audit
	eraser  *erasure.Eraser
	ledger  ledger.Ledger
	redis   *recovery.Ledger // nil with embedded stores
	broker  *broker          // nil without them
	events  *streams.Events  // nil if no event can come
	env     *runner.Environment
	health  *health.Monitor
	metrics *telemetry.Metrics
	tracer  *telemetry.Tracer
	http    *http.Server
	backlog atomic.Int64
	checks  []health.Check

	capacity *capacity.Pool

	// restoring is set while the stores are filled from a backup.
	restoring *backup.Survey

	// life ends when the process lets go of everything, and working when its worker must drain.
	life, working          context.Context
	endLife, stopWorking   context.CancelFunc
	background, workersRun sync.WaitGroup
	// closers release what was opened, and run last first.
	closers []func()
}

// Start returns once the process is ready. It waits for stores that are not up yet, until ctx ends.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{Options: options, metrics: telemetry.NewMetrics(options.MetricsWorkflows)}
	s.openCapacity()
	s.life, s.endLife = context.WithCancel(capacity.WithPool(context.WithoutCancel(ctx), s.capacity))
	s.working, s.stopWorking = context.WithCancel(s.life)
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) (err error) {
	if err := s.openTracer(ctx); err != nil {
		return err
	}
	if err := s.openStores(ctx); err != nil {
		return err
	}
	if err := s.openDelegator(); err != nil {
		return err
	}
	if err := s.openCatalog(ctx); err != nil {
		return err
	}
	s.warnIfPaused()
	if s.Delegator != nil {
		s.Delegator.Attach(s.Catalog)
	}

	s.env = &runner.Environment{
		Settings: s.Settings.Settings, Catalog: s.Catalog, Keyring: s.Catalog.Keyring(), Epoch: s.ledger.Epoch,
		Ledger: s.ledger, Turns: &turn.Waiters{Ledger: s.ledgerWithoutReceipts()}, Conversations: s.streams,
		Wake: s.wake, Stores: s.storeAddresses(ctx), DryRun: s.DryRun, Observer: s.Observer, Tracer: s.tracer, Metrics: s.metrics,
	}
	// With embedded stores there is no other worker, so a rule's queue would be one that nobody serves.
	s.env.Policies = &runner.Policies{Source: s.Catalog, IgnoreQueues: s.DataDir != "" || s.Transient}
	if err := s.announceURL(ctx); err != nil {
		return err
	}
	// Every stream must exist before the checks begin: the embedded server reports one that is being created as broken.
	if s.Schedules {
		err := awaitStore(ctx, func() (err error) {
			if s.audit, err = s.streams.OpenAudit(ctx, s.AuditAge); err != nil {
				return err
			}
			return s.openEvents(ctx)
		})
		if err != nil {
			return err
		}
	}
	if err := s.watchHealth(ctx); err != nil {
		return err
	}

	if s.Schedules {
		if err := s.startScheduler(); err != nil {
			return err
		}
	}
	if err := s.startWorker(ctx); err != nil {
		return err
	}
	if s.Listener != nil {
		s.serve()
	}
	return nil
}

func (s *Server) operatorKeys() []string {
	if s.PreviousEncryptionKey == "" {
		return []string{s.EncryptionKey}
	}
	return []string{s.EncryptionKey, s.PreviousEncryptionKey}
}

func (s *Server) openCatalog(ctx context.Context) (err error) {
	if s.Catalog, err = catalog.Open(ctx, s.streams, engine.NewTypes(s.Nodes), s.operatorKeys()...); err == nil {
		s.closers = append(s.closers, s.Catalog.Close)
	}
	return err
}

func (s *Server) wake(ctx context.Context, task *pb.Task) error {
	return streams.Persist(ctx, "starting a sub-workflow", func() error { return s.streams.Wake(ctx, task) })
}

func (s *Server) checkStreams(ctx context.Context) error {
	backlog, err := s.streams.Backlog(ctx)
	if err != nil {
		return err
	}
	total := 0
	for _, tasks := range backlog {
		total += tasks
	}
	s.backlog.Store(int64(total))
	return errors.Join(s.streams.CheckPayloads(), s.streams.CheckEnqueue(ctx))
}

func (s *Server) announceURL(ctx context.Context) error {
	if !s.Schedules || s.Listener == nil {
		return nil
	}
	s.PublicURL = cmp.Or(s.PublicURL, urlOf(s.Listener))
	if s.AdminListener != nil {
		s.ConsoleURL = cmp.Or(s.ConsoleURL, urlOf(s.AdminListener))
	}
	return s.Catalog.SetURLs(ctx, s.PublicURL, cmp.Or(s.ConsoleURL, s.PublicURL))
}

func urlOf(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", address.Port)
	}
	return "http://" + address.String()
}

func (s *Server) startScheduler() error {
	executions, err := history.Open(s.streams, s.ledger, s.DataDir, func(id string) string {
		stored, _ := s.Catalog.Workflow(id) // it may have been deleted
		return stored.GetName()
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, executions.Close)
	s.Scheduler, err = scheduler.New(s.life, scheduler.Config{
		Environment: s.env, Streams: s.streams, Ledger: s.ledger, Catalog: s.Catalog, History: executions,
		Health: s.health.Stores, Backlog: func() int { return int(s.backlog.Load()) }, Room: s.ledgerRoom,
	})
	if err != nil {
		return err
	}
	s.streams.PaceTasks(s.Scheduler.Waiting)
	s.Operator = &operator.Operator{
		Environment: s.env, Ledger: s.ledger, Executions: executions.Finder, Letters: deadletter.Letters{Store: s.streams, Keyring: s.env.Keyring},
		Dispatcher: s.Scheduler.Dispatcher, Workers: s.streams, Pauses: s.Catalog, Events: s.Scheduler, Lines: s.Scheduler.Lines,
	}
	s.eraser = erasure.New(erasure.Stores{Operator: s.Operator, History: executions, Streams: s.streams, Keyring: s.env.Keyring, Files: s.ledger.(ledger.Eraser), Redis: s.redis})
	if s.Delegator != nil && !s.Transient {
		s.background.Go(func() { s.Delegator.Run(s.life, executions) })
	}
	s.takeEvents()
	s.watchStores()
	s.watchRedis()
	s.watchPolicies()
	s.keepOrder()
	if s.Transient {
		s.background.Go(func() { s.Scheduler.Relay(s.life, s.life) })
	} else {
		s.workersRun.Go(func() { s.Scheduler.Run(s.life, s.working) })
		s.workersRun.Go(func() { s.Operator.Run(s.working) })
		s.workersRun.Go(func() { s.eraser.Run(s.working) })
	}
	return nil
}

// Shutdown drains the process and closes it.
//
//  1. Readiness fails, and a scheduler stays open a little for load balancers to notice.
//  2. The listener closes, and the callers that wait get their answers. Workers
//     and the relay go on meanwhile, because those answers may depend on them.
//  3. The worker takes no more tasks, lets running operations finish, and hands the rest back.
//
// What has not finished when ctx ends, or DrainTimeout has passed, is left as a crash would leave it.
func (s *Server) Shutdown(ctx context.Context) {
	defer s.Close()
	s.health.Drain()
	if s.Schedules && s.DataDir == "" && !s.Transient {
		streams.Pause(ctx, s.DrainDelay)
	}
	if s.Schedules && s.http != nil {
		answering, cancel := context.WithTimeout(ctx, s.DrainTimeout)
		defer cancel()
		if err := s.http.Shutdown(answering); err != nil {
			slog.Warn("callers were still waiting; their executions go on")
		}
	}
	s.stopWorking()
	finishing, cancel := context.WithTimeout(ctx, s.DrainTimeout)
	defer cancel()
	defer context.AfterFunc(finishing, s.endLife)()
	s.workersRun.Wait()
	if errors.Is(finishing.Err(), context.DeadlineExceeded) {
		slog.Warn("operations were still running; other workers will take their executions over")
	}
}

// Close lets go of everything at once, as a crash would.
func (s *Server) Close() {
	s.endLife()
	if s.http != nil {
		_ = s.http.Close()
	}
	s.workersRun.Wait()
	s.background.Wait()
	for _, release := range slices.Backward(s.closers) {
		release()
	}
	s.closers = nil
}
