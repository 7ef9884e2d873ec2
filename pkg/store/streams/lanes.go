package streams

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/pb"
)

// Each queue has three lanes, which workers serve side by side. A workflow gets
// a few places in the steady lane, and new ones whenever that lane is seen to
// be clear. The rest of its tasks take the burst lane. So however many tasks
// one workflow has queued, another's wait behind only a few of them.
//
// The overflow lane gives way while much waits for memory or
// processors. It takes the tasks that a worker sent back because their workflow
// overloaded it, and the large ones that found no steady place.
const (
	steadyLane   = "steady"
	burstLane    = "burst"
	overflowLane = "overflow"
	steadyPlaces = 32
	// A task of largeTask bytes takes largePlaces.
	largeTask   = 512 << 10
	largePlaces = 8
)

func laneNames() []string { return []string{steadyLane, burstLane, overflowLane} }

type lanes struct {
	mu sync.Mutex
	// taken counts the steady places in use, by queue and then by workflow.
	taken map[string]map[string]int
}

func (l *lanes) choose(task *pb.Task) string {
	if task.Overflow {
		return overflowLane
	}
	places, otherwise := 1, burstLane
	if len(task.Journal)+len(task.Signal.GetSealedResult()) >= largeTask {
		places, otherwise = largePlaces, overflowLane
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken[task.Queue] == nil {
		l.taken[task.Queue] = map[string]int{}
	}
	if l.taken[task.Queue][task.WorkflowId] >= steadyPlaces {
		return otherwise
	}
	l.taken[task.Queue][task.WorkflowId] += places
	return steadyLane
}

func (s *Streams) renewPlaces(ctx context.Context) {
	s.lanes.mu.Lock()
	queues := slices.Collect(maps.Keys(s.lanes.taken))
	s.lanes.mu.Unlock()
	for _, queue := range queues {
		if steady, err := s.js.Consumer(ctx, s.tasks.name, queue+"-"+steadyLane); err == nil && steady.CachedInfo().NumPending == 0 {
			s.lanes.mu.Lock()
			delete(s.lanes.taken, queue)
			s.lanes.mu.Unlock()
		}
	}
}

// Backlog returns how many tasks are queued or running, by queue. It fails
// unless TASKS can be reached. A scheduler must call it a few times a second,
// which also renews the workflows' steady places.
func (s *Streams) Backlog(ctx context.Context) (map[string]int, error) {
	handle, err := s.js.Stream(ctx, s.tasks.name)
	if err = cmp.Or(err, s.checkServer()); err != nil {
		return nil, fmt.Errorf("nats: %w", err)
	}
	backlog := map[string]int{}
	if handle.CachedInfo().State.Msgs > 0 {
		info, err := handle.Info(ctx, jetstream.WithSubjectFilter(tasksSubject+">"))
		if err != nil {
			return nil, fmt.Errorf("nats: %w", err)
		}
		for subject, messages := range info.State.Subjects {
			tokens := strings.Split(strings.TrimPrefix(subject, tasksSubject), ".")
			size, _ := strconv.Atoi(tokens[len(tokens)-1]) // what is not a bundle counts for nothing
			backlog[tokens[0]] += size * int(messages)
		}
	}
	s.renewPlaces(ctx)
	return backlog, nil
}
