package operator

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// LiftPause ends a pause, and has the executions that it held go on, oldest
// first and spacing apart. It returns how many those are.
func (o *Operator) LiftPause(ctx context.Context, key string, spacing time.Duration) (*pb.Pause, int, error) {
	pause, err := o.Pauses.LiftPause(ctx, key, spacing)
	if err != nil {
		return nil, 0, err
	}
	woken, err := o.wakeHeld(ctx, pause)
	return pause, woken, err
}

// wakeHeld is safe to do twice: a wake-up names its park, and ends no other.
func (o *Operator) wakeHeld(ctx context.Context, pause *pb.Pause) (int, error) {
	held, err := o.Executions.Open(ctx, history.Filter{Statuses: []pb.Status{pb.Status_STATUS_WAITING}}, math.MaxInt)
	if err != nil {
		return 0, err
	}
	held = slices.DeleteFunc(held, func(open *pb.Summary) bool { return open.PausedBy != pause.Key })
	slices.Reverse(held)
	due, at := make(map[uint64]time.Time, len(held)), time.Now()
	for _, open := range held {
		due[open.Id], at = at, at.Add(time.Duration(pause.Spacing))
	}
	err = ForAll(ctx, held, func(ctx context.Context, open *pb.Summary) error {
		task := &pb.Task{
			Kind: pb.Task_KIND_WAKE, Id: open.Id, Queue: open.Queue, WorkflowId: open.WorkflowId, Park: open.PausedPark, CatalogRevision: o.Environment.Catalog.Revision(),
		}
		return o.Workers.WakeAt(ctx, task, due[open.Id])
	})
	if err != nil {
		return 0, err
	}
	return len(held), o.Pauses.ForgetPause(ctx, pause)
}

// resumeTakes is how long the scheduler that lifted a pause is given to wake what it held.
const resumeTakes = 30 * time.Second

// finishResumes takes over from a scheduler that died while it lifted a pause.
func (o *Operator) finishResumes(ctx context.Context) (err error) {
	for _, pause := range o.Pauses.Pauses() {
		if pause.Resumed != 0 && time.Since(time.Unix(0, pause.Resumed)) > resumeTakes {
			_, failure := o.wakeHeld(ctx, pause)
			err = errors.Join(err, failure)
		}
	}
	return err
}
