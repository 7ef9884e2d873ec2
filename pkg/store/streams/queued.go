package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// queuedLasts is how long what has been read of the queues is kept after its last use.
const queuedLasts = time.Minute

// deliveredLasts is how long it is trusted that no worker has been given a task.
const deliveredLasts = 100 * time.Millisecond

// Queued finds the executions whose first tasks are on TASKS, or on their way there through WAKEUPS.
// It reads the queues only when it is asked, and then only what is new, so admitting work costs nothing more.
type Queued struct {
	streams *Streams

	mu   sync.Mutex
	used time.Time
	byID map[uint64]queuedStart
	// read is how far each stream has been read.
	read map[*stream]uint64
	// delivered is how far workers have been given each lane of TASKS.
	delivered map[string]uint64
	// refreshed is when all this was last brought up to date.
	refreshed time.Time
}

// queuedStart is a first task, with its execution's encoded summary.
type queuedStart struct {
	stream   *stream
	sequence uint64
	// lane is the subject without the size of the bundle.
	lane    string
	listing string
	summary []byte
}

// Queued returns a finder with nothing read. Its Run must be called.
func (s *Streams) Queued() *Queued { return &Queued{streams: s} }

// Run lets go of what nobody asks for, until ctx ends.
func (q *Queued) Run(ctx context.Context) {
	for Pause(ctx, queuedLasts/4) {
		q.mu.Lock()
		if time.Since(q.used) > queuedLasts {
			q.byID, q.read = nil, nil
		}
		q.mu.Unlock()
	}
}

// Listings implements history.Queue.
func (q *Queued) Listings(ctx context.Context) (map[uint64]string, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.refresh(ctx); err != nil {
		return nil, err
	}
	listings := make(map[uint64]string, len(q.byID))
	for id, start := range q.byID {
		listings[id] = start.listing
	}
	return listings, nil
}

// Find implements history.Queue. An execution whose task a worker has been given is running.
func (q *Queued) Find(ctx context.Context, id uint64) (*pb.Summary, error) {
	start, taken, err := q.find(ctx, id)
	if start.stream == nil || err != nil {
		return nil, err
	}
	summary := &pb.Summary{}
	err = proto.Unmarshal(start.summary, summary)
	if taken {
		summary.Status = pb.Status_STATUS_RUNNING
	}
	return summary, err
}

func (q *Queued) find(ctx context.Context, id uint64) (start queuedStart, taken bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	start, known := q.byID[id]
	mayBeTaken := start.sequence > q.delivered[start.lane] && time.Since(q.refreshed) > deliveredLasts
	if !known || mayBeTaken {
		err = q.refresh(ctx)
	}
	q.used, start = time.Now(), q.byID[id]
	return start, start.sequence <= q.delivered[start.lane], err
}

// FirstTask implements history.Queue.
func (q *Queued) FirstTask(ctx context.Context, id uint64) (first *pb.Task, err error) {
	start, _, err := q.find(ctx, id)
	if start.stream == nil || err != nil {
		return nil, err
	}
	message, err := start.stream.handle.GetMsg(ctx, start.sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = eachMember(ctx, q.streams, message, func(task *pb.Task) error {
		if task.Id == id && task.Journal != nil {
			first = task
		}
		return nil
	})
	return first, err
}

func (q *Queued) refresh(ctx context.Context) error {
	q.used = time.Now()
	defer func() { q.refreshed = time.Now() }()
	if q.byID == nil {
		q.byID, q.read = map[uint64]queuedStart{}, map[*stream]uint64{}
	}
	if err := q.dropAcknowledged(ctx); err != nil {
		return err
	}
	// A task is published on one stream before it is acknowledged on the other, and can move either way.
	tasks, wakeups := q.streams.tasks, q.streams.wakeups
	return cmp.Or(q.readOn(ctx, tasks, tasksSubject+">"), q.readOn(ctx, wakeups, wakeNowSubject+".*"), q.readOn(ctx, tasks, tasksSubject+">"))
}

func laneOf(subject string) string { return subject[:strings.LastIndexByte(subject, '.')+1] }

func (q *Queued) dropAcknowledged(ctx context.Context) error {
	acknowledged, delivered := map[string]uint64{}, map[string]uint64{}
	for _, st := range []*stream{q.streams.tasks, q.streams.wakeups} {
		listing := st.handle.ListConsumers(ctx)
		for consumer := range listing.Info() {
			lane := laneOf(consumer.Config.FilterSubject)
			acknowledged[lane] = consumer.AckFloor.Stream
			if st == q.streams.tasks {
				delivered[lane] = consumer.Delivered.Stream
			}
		}
		if err := listing.Err(); err != nil {
			return err
		}
	}
	q.delivered = delivered
	maps.DeleteFunc(q.byID, func(_ uint64, start queuedStart) bool { return start.sequence <= acknowledged[start.lane] })
	return nil
}

// readOn takes in the messages that a stream has gained.
func (q *Queued) readOn(ctx context.Context, st *stream, subject string) error {
	state, err := st.state(ctx)
	if err != nil || state.LastSeq <= q.read[st] {
		return err
	}
	var adding sync.Mutex
	err = st.each(ctx, subject, q.read[st]+1, state.LastSeq, func(message *jetstream.RawStreamMsg) error {
		return eachMember(ctx, q.streams, message, func(task *pb.Task) error {
			summary, err := journal.QueuedSummary(task.Journal)
			if err == nil { // any other task starts nothing
				adding.Lock()
				defer adding.Unlock()
				q.byID[task.Id] = queuedStart{st, message.Sequence, laneOf(message.Subject), pb.Listing(summary), pb.Encode(summary)}
			}
			return nil
		})
	})
	if err == nil {
		q.read[st] = state.LastSeq
	}
	return err
}
