package scheduler

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/streams"
)

func skipsKey(schedule catalog.Schedule) string {
	return catalog.StateKey("skips", schedule.Plan.ID, schedule.Node.Name)
}

// waitsForRoom reports whether a schedule's ticks would join lines that are full.
func (s *Scheduler) waitsForRoom(schedule catalog.Schedule) bool {
	env := s.Environment
	return s.checkLines() != nil && (env.Bound(schedule.Plan) != nil || env.Overlap(schedule.Plan, schedule.Node).Overlap.KeepsApart())
}

// enqueueTick enqueues a tick's task, unless a rule skips it. Schedulers may find the line busy and free
// a moment apart, so the first to store its finding decides for all, and a tick is run or counted, once.
func (s *Scheduler) enqueueTick(ctx context.Context, schedule catalog.Schedule, tick time.Time, task *pb.Task) error {
	at := slices.IndexFunc(task.Ticket.GetLines(), (*pb.Line).GetOfSchedule)
	if at < 0 || s.Environment.Overlap(schedule.Plan, schedule.Node).Overlap != policy.SkipOverlap {
		return s.Enqueue(ctx, task)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*admitTimeout)
	defer cancel()
	var skips pb.Skips
	_, err := streams.ChangeKey(ctx, s.Streams.State, skipsKey(schedule), func(old []byte) ([]byte, error) {
		if err := proto.Unmarshal(old, &skips); err != nil || skips.Tick >= tick.UnixMilli() {
			return old, err
		}
		if err := s.Usher.CatchUp(ctx); err != nil {
			return nil, err
		}
		if skips.Tick, skips.Skipped = tick.UnixMilli(), s.Usher.Ahead(task.Ticket.Lines[at]) > 0; skips.Skipped {
			skips.Count++
		}
		return pb.Encode(&skips), nil
	})
	// Whoever has decided on a later tick has seen to this one.
	if err != nil || skips.Skipped || skips.Tick > tick.UnixMilli() {
		return err
	}
	return s.Enqueue(ctx, task)
}

// skippedTicks returns how many ticks of the published schedules have been skipped, by the rule that skips them now.
func (s *Scheduler) skippedTicks(ctx context.Context) (map[string]int, error) {
	published, err := s.Catalog.Published(ctx)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, schedule := range published.Schedules {
		rule := s.Environment.Overlap(schedule.Plan, schedule.Node)
		if rule.Overlap != policy.SkipOverlap {
			continue
		}
		var skips pb.Skips
		stored, err := s.Streams.State.Get(ctx, skipsKey(schedule))
		if err == nil {
			err = proto.Unmarshal(stored.Value(), &skips)
		}
		if err != nil && !errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil, err
		}
		counts[rule.Name] += int(skips.Count)
	}
	return counts, nil
}
