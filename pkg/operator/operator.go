// Package operator does what an operator asks for: it replays, settles and discards dead
// letters, stops executions, and lifts pauses. The API and the console below it are how they ask.
package operator

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/scheduler/order"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Operator keeps nothing of its own, so any number may run.
type Operator struct {
	Environment *runner.Environment
	Ledger      ledger.Ledger
	Executions  history.Finder
	Letters     deadletter.Letters
	Dispatcher  *scheduler.Dispatcher
	Workers     Workers
	Pauses      Pauses
	Events      Events
	// Lines returns how ordered executions stand, by rule.
	Lines func(context.Context) (map[string]order.Status, error)
}

// Workers reaches executions that are under way. *streams.Streams implements it.
type Workers interface {
	SendStop(id uint64, reason string)
	WakeAt(context.Context, *pb.Task, time.Time) error
}

// Pauses holds the pauses, with those that are lifted and have yet to wake what they held. *catalog.Catalog implements it.
type Pauses interface {
	Pauses() []*pb.Pause
	LiftPause(ctx context.Context, key string, spacing time.Duration) (*pb.Pause, error)
	ForgetPause(ctx context.Context, lifted *pb.Pause) error
}

// Events delivers events that had started nothing. *scheduler.Scheduler implements it.
type Events interface {
	Redeliver(ctx context.Context, letter *pb.Record, body []item.Item, dryRun bool) (*pb.Task, error)
}

// Run finishes what an operator's request left half done, until ctx ends.
func (o *Operator) Run(ctx context.Context) {
	scheduler.Repeat(ctx, time.Second, "finishing a resume", o.finishResumes)
}

// AccountOwner is whose share of the process's memory operators' requests use.
const AccountOwner = "operators"

// sideBySide bounds the executions or dead letters that one request works on at once.
const sideBySide = 64

// ForAll works on some of a list's elements at once, until one fails.
func ForAll[T any](ctx context.Context, list []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for _, element := range list {
		group.Go(func() error { return do(ctx, element) })
	}
	return group.Wait()
}
