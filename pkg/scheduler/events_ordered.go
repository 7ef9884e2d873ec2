package scheduler

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// NATS deals events out among the schedulers, and gives a dead one's to another much later. So a scheduler
// that has an event whose workflow is ordered first reads all the unacknowledged events up to it, and has
// those of ordered workflows join their lines in the stream's order. Two that do so write the same things.

// everyEvent stands for the stream's end, in place of a sequence number.
const everyEvent = math.MaxUint64

// mostRemembered bounds what is kept of events whose deliveries go to other schedulers. Forgetting one only costs work.
const mostRemembered = 1 << 16

// draftedAtOnce is how many bytes of events are turned into tasks together.
const draftedAtOnce = 32 << 20

// eventOrder takes the events of ordered workflows. Its Do returns once those up to a sequence number stand in their lines.
type eventOrder struct {
	*group.Committer[uint64]
	scheduler *Scheduler
	reader    *streams.EventReader

	mu sync.Mutex
	// taken holds the ids of the events that it has taken, and that have not yet been delivered here.
	taken map[uint64]bool
}

func newEventOrder(ctx context.Context, s *Scheduler, source *streams.Events) *eventOrder {
	o := &eventOrder{scheduler: s, reader: source.Reader(), taken: map[uint64]bool{}}
	o.Committer = group.New(math.MaxInt, 0, func(calls []*group.Call[uint64]) {
		var last uint64
		for _, call := range calls {
			last = max(last, call.Request)
		}
		err := o.reader.ReadUpTo(ctx, last, func(events []streams.Event) error { return o.takeAll(ctx, events) })
		for _, call := range calls {
			call.Err = err
		}
	})
	context.AfterFunc(ctx, o.Close)
	return o
}

// take reports whether the event stands in its line. If not, it is to be taken like any other.
func (o *eventOrder) take(ctx context.Context, e event, sequence, id uint64) (bool, error) {
	if !o.scheduler.isOrdered(ctx, e) {
		return false, nil
	}
	if o.forget(id) {
		return true, nil
	}
	err := o.Do(ctx, sequence)
	return o.forget(id), err
}

func (o *eventOrder) forget(id uint64) (wasTaken bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	wasTaken = o.taken[id]
	delete(o.taken, id)
	return wasTaken
}

func (s *Scheduler) isOrdered(ctx context.Context, e event) bool {
	if !s.Catalog.InForce().File.Orders() {
		return false
	}
	route, _, err := s.routeEvent(e, e.request(ctx))
	return err == nil && s.Environment.Bound(route.Plan) != nil
}

func (o *eventOrder) takeAll(ctx context.Context, events []streams.Event) error {
	// An event that is passed over for a webhook or a rule which this scheduler has yet to hear of would lose its place.
	if err := o.scheduler.Catalog.Sync(ctx); err != nil {
		return err
	}
	for len(events) > 0 {
		count := o.fitTogether(events)
		if err := o.takeTogether(ctx, events[:count]); err != nil {
			return err
		}
		events = events[count:]
	}
	return nil
}

// fitTogether bounds the memory of drafts. They cannot wait for room, which the deliveries that wait for them may hold.
func (o *eventOrder) fitTogether(events []streams.Event) (count int) {
	largest := o.scheduler.Environment.Limits.WebhookBytes
	for size := 0; count < len(events) && size < draftedAtOnce; count++ {
		if size += len(events[count].Body); eventOf(events[count]).header.Get("Content-Encoding") != "" {
			size += largest
		}
	}
	return count
}

func (o *eventOrder) takeTogether(ctx context.Context, events []streams.Event) error {
	s := o.scheduler
	ids, tasks := make([]uint64, len(events)), make([]*pb.Task, len(events))
	drafts, drafting := errgroup.WithContext(ctx)
	for i, message := range events {
		drafts.Go(func() error {
			id := journal.EventID(message.Sequence, message.Stored.UnixNano())
			taken, err := o.draft(drafting, message, id, &tasks[i])
			if taken {
				ids[i] = id
			}
			return err
		})
	}
	if err := drafts.Wait(); err != nil {
		return err
	}
	if err := s.Streams.JoinInOrder(ctx, slices.DeleteFunc(tasks, func(task *pb.Task) bool { return task == nil })); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.taken) > mostRemembered {
		clear(o.taken)
	}
	for _, id := range ids {
		o.taken[id] = true
	}
	return nil
}

// draft gives the task that an event is to start, if any. One that is refused or filtered is left to its delivery.
func (o *eventOrder) draft(ctx context.Context, message streams.Event, id uint64, task **pb.Task) (taken bool, err error) {
	s, e := o.scheduler, eventOf(message)
	if !s.isOrdered(ctx, e) {
		return false, nil
	}
	// One that has only run may join again, and is then found to have ended.
	if buried, err := s.hasLetter(ctx, id); buried || err != nil {
		return false, err
	}
	ctx, span := s.Environment.Tracer.Receive(ctx, e.header, message.Deliveries)
	defer func() { span.End(err) }()
	call, err := s.offer(ctx, e, id, message.Stored.UnixNano())
	if _, refused := errors.AsType[*fault.Error](err); refused {
		return false, nil
	}
	if err != nil || call.admission.Items == nil {
		return false, err
	}
	call.inOrder = task
	return true, s.startEvent(ctx, e, call)
}
