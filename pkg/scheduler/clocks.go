package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/store/catalog"
)

// Clock is where a published schedule stands, whichever scheduler fired it.
type Clock struct {
	WorkflowID string
	// Last is the zero time if it has never fired. Next is the first tick that
	// has not fired, so it lies in the past if the schedule is stuck.
	Last, Next time.Time
}

// Clocks returns a clock for each published schedule.
func (s *Scheduler) Clocks(ctx context.Context) ([]Clock, error) {
	published, err := s.Catalog.Published(ctx)
	if err != nil {
		return nil, err
	}
	clocks := make([]Clock, len(published.Schedules))
	var reads errgroup.Group
	reads.SetLimit(32)
	for i, schedule := range published.Schedules {
		reads.Go(func() error {
			last, cursor, err := s.cursor(ctx, schedule)
			clocks[i] = Clock{schedule.Plan.ID, last, schedule.Node.Program.Schedule.Next(cursor.In(s.Environment.Zone(schedule.Plan)))}
			return err
		})
	}
	return clocks, reads.Wait()
}

func cursorKey(schedule catalog.Schedule) string {
	return catalog.StateKey("tick", schedule.Plan.ID, schedule.Node.Name)
}

// cursor returns when a schedule last fired, and the time after which its ticks are owed.
func (s *Scheduler) cursor(ctx context.Context, schedule catalog.Schedule) (last, cursor time.Time, err error) {
	entry, err := s.Streams.State.Get(ctx, cursorKey(schedule))
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return last, schedule.Since, nil
	}
	if err != nil {
		return last, cursor, err
	}
	fired := parseCursor(entry.Value())
	return time.Unix(0, fired), time.Unix(0, max(schedule.Since.UnixNano(), fired)), nil
}
