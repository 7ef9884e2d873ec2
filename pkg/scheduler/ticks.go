package scheduler

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

const (
	// onTime is how late ticks may be and still all run. Later than that, there was downtime.
	onTime = 5 * time.Second
	// catchUpWithin is how old a missed tick may be and still get its run.
	catchUpWithin = time.Hour
	// mostCounted bounds the work of counting missed ticks.
	mostCounted = 10_000
)

// fireSchedules runs in every scheduler. A tick's execution id derives from the
// tick, so it runs once however many enqueue it. The stored cursor only says
// where to look from, and moves after the task is on disk.
func (s *Scheduler) fireSchedules(ctx context.Context) {
	var known *catalog.Published
	var due []time.Time
	for streams.Pause(ctx, 100*time.Millisecond) {
		published, err := s.Catalog.Published(ctx)
		if err != nil || s.MayAdmit() != nil {
			continue
		}
		if published != known {
			known, due = published, make([]time.Time, len(published.Schedules))
			for i, schedule := range published.Schedules {
				due[i] = schedule.Node.Program.Schedule.Next(schedule.Since.In(s.Environment.Zone(schedule.Plan)))
			}
		}
		var firing errgroup.Group
		firing.SetLimit(64)
		now := time.Now()
		for i, schedule := range published.Schedules {
			if due[i].IsZero() || due[i].After(now) || s.waitsForRoom(schedule) {
				continue
			}
			firing.Go(func() error {
				next, err := s.fire(ctx, schedule, now.In(s.Environment.Zone(schedule.Plan)))
				if err == nil {
					due[i] = next
				}
				return err
			})
		}
		if err := firing.Wait(); err != nil && ctx.Err() == nil {
			slog.Warn("a schedule could not fire; trying again", "error", err)
		}
	}
}

// fire enqueues what a schedule owes up to now, and returns its next tick.
func (s *Scheduler) fire(ctx context.Context, schedule catalog.Schedule, now time.Time) (time.Time, error) {
	key, clock := cursorKey(schedule), schedule.Node.Program.Schedule
	_, cursor, err := s.cursor(ctx, schedule)
	if err != nil {
		return time.Time{}, err
	}
	owed := ticksOwed(clock, cursor.In(now.Location()), now)
	if owed.skipped > 0 {
		draft := s.tickDraft(schedule, -owed.firstSkipped.UnixMilli(), owed.firstSkipped)
		draft.Fail(schedule.Node, owed.failure())
		if err := s.Enqueue(ctx, draft.Task(nil)); err != nil {
			return time.Time{}, err
		}
	}
	for _, tick := range owed.run {
		draft := s.tickDraft(schedule, tick.UnixMilli(), tick)
		draft.Trigger(ctx, schedule.Node, []item.Item{clock.Item(tick)}, 0)
		if err := s.enqueueTick(ctx, schedule, tick, draft.Task(nil)); err != nil {
			return time.Time{}, err
		}
	}
	if owed.skipped > 0 || owed.run != nil {
		_, err = streams.ChangeKey(ctx, s.Streams.State, key, func(old []byte) ([]byte, error) {
			return strconv.AppendInt(nil, max(parseCursor(old), now.UnixNano()), 10), nil
		})
		return clock.Next(now), err
	}
	return clock.Next(now), nil
}

func parseCursor(stored []byte) int64 {
	cursor, _ := strconv.ParseInt(string(stored), 10, 64) // 0 for a schedule that has never fired
	return cursor
}

func (s *Scheduler) tickDraft(schedule catalog.Schedule, name int64, since time.Time) runner.Draft {
	start := &pb.Start{Id: journal.TickID(schedule.Plan.ID, schedule.Node.Name, name), Mode: journal.ModeTrigger}
	return s.Environment.Draft(schedule.Plan, start, since.UnixNano())
}

// owedTicks is what to do about the ticks in a stretch of time.
type owedTicks struct {
	run          []time.Time
	skipped      int
	firstSkipped time.Time
}

// ticksOwed looks at the ticks after cursor, up to now. After downtime only the latest runs.
func ticksOwed(clock node.Schedule, cursor, now time.Time) owedTicks {
	var ticks []time.Time
	for tick := clock.Next(cursor); !tick.IsZero() && !tick.After(now); tick = clock.Next(tick) {
		if ticks = append(ticks, tick); len(ticks) == mostCounted && now.Sub(tick) > catchUpWithin {
			tick = now.Add(-catchUpWithin)
		}
	}
	if ticks == nil || now.Sub(ticks[0]) <= onTime {
		return owedTicks{run: ticks}
	}
	owed := owedTicks{skipped: len(ticks), firstSkipped: ticks[0]}
	if latest := ticks[len(ticks)-1]; now.Sub(latest) <= catchUpWithin {
		owed.run, owed.skipped = []time.Time{latest}, owed.skipped-1
	}
	return owed
}

func (o owedTicks) failure() *fault.Error {
	count := strconv.Itoa(o.skipped)
	if o.skipped >= mostCounted {
		count = "over " + strconv.Itoa(mostCounted)
	}
	return fault.Fatal(fault.TriggerFailed, "the schedule could not fire from %s on; ticks skipped: %s", o.firstSkipped.Format(time.RFC3339), count)
}
