package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// queue is a JetStream consumer: at least once, in no order, with no fencing. The world's mu guards it.
type queue struct {
	world    *world
	name     string
	messages []*message
	added    int
	// changed is closed when a message may have become due sooner.
	changed chan struct{}
}

type message struct {
	name       string
	data       []byte
	due        time.Time
	deliveries int
}

func newQueue(w *world, name string) *queue {
	return &queue{world: w, name: name, changed: make(chan struct{})}
}

// mostMessages is far more than any run needs, unless its tasks cause each other in a circle.
const mostMessages = 1000

func (q *queue) add(data []byte, delay time.Duration) {
	if q.added++; q.added > mostMessages {
		q.world.breaks(1, "the queue of %s has had more than %d messages", q.name, mostMessages)
		return
	}
	m := &message{name: fmt.Sprint(q.name, q.added), data: data}
	q.messages = append(q.messages, m)
	q.postpone(m, delay)
}

func (q *queue) postpone(m *message, delay time.Duration) {
	was := m.due
	m.due = time.Now().Add(delay + q.world.clock.delay(m.name))
	if was.IsZero() || m.due.Before(was) {
		close(q.changed)
		q.changed = make(chan struct{})
	}
}

// consumer is one process's view of a queue.
type consumer struct {
	*queue
	process *process
}

func (c consumer) Pull(_ context.Context, _ int, take func(streams.Delivery)) error {
	var changed <-chan struct{}
	wait := 24 * time.Hour
	c.world.locked(func() {
		changed = c.changed
		for _, m := range c.messages {
			wait = min(wait, time.Until(m.due))
		}
	})
	if wait > 0 {
		select {
		case <-changed:
		case <-time.After(wait):
		case <-c.process.draining.Done():
		}
		return nil
	}
	if err := c.process.pause(c.name); err != nil {
		return err
	}
	var taken *delivery
	c.world.locked(func() {
		if at := slices.IndexFunc(c.messages, func(m *message) bool { return !m.due.After(time.Now()) }); at >= 0 {
			m := c.messages[at]
			m.deliveries++
			m.due, taken = time.Now().Add(streams.AckWait+c.world.clock.delay(m.name)), &delivery{c, m, m.deliveries}
		}
	})
	if taken != nil {
		take(taken)
	}
	return nil
}

type delivery struct {
	consumer
	message *message
	count   int
}

func (d *delivery) Data(context.Context) ([]byte, error) { return d.message.data, nil }
func (d *delivery) Count() int                           { return d.count }
func (d *delivery) Sequence() uint64                     { return 0 }
func (d *delivery) Bundled() bool                        { return false }

func (d *delivery) Working() {
	if d.process.ctx.Err() == nil && d.process.frozenFor() <= 0 {
		d.world.locked(func() { d.postpone(d.message, streams.AckWait) })
	}
}

func (d *delivery) Later(delay time.Duration) {
	if d.process.pause(d.message.name) == nil {
		d.world.locked(func() { d.postpone(d.message, delay) })
	}
}

func (d *delivery) Ack(context.Context) {
	_ = d.process.write("ack "+d.message.name, func() error {
		d.world.locked(func() { d.messages = slices.DeleteFunc(d.messages, func(m *message) bool { return m == d.message }) })
		return nil
	})
}

// queued implements history.Queue.
type queued struct{ *process }

func (q queued) firstTasks(what string) (map[uint64]*pb.Task, error) {
	tasks, err := map[uint64]*pb.Task{}, q.pause(what)
	q.world.locked(func() {
		for _, task := range q.world.lines.waiting() {
			tasks[task.Id] = proto.CloneOf(task)
		}
		for _, m := range slices.Concat(q.world.tasks.messages, q.world.errors.messages) {
			if task, _ := pb.DecodeTask(m.data); task.Kind == pb.Task_KIND_START {
				tasks[task.Id] = task
			}
		}
	})
	return tasks, err
}

func (q queued) FirstTask(_ context.Context, id uint64) (*pb.Task, error) {
	tasks, err := q.firstTasks(about("queued", id))
	return tasks[id], err
}

func (q queued) Find(ctx context.Context, id uint64) (*pb.Summary, error) {
	task, err := q.FirstTask(ctx, id)
	if task == nil || err != nil {
		return nil, err
	}
	return journal.QueuedSummary(task.Journal)
}

func (q queued) Listings(context.Context) (map[uint64]string, error) {
	tasks, err := q.firstTasks("queued")
	listings := map[uint64]string{}
	for id, task := range tasks {
		summary, _ := journal.QueuedSummary(task.Journal)
		listings[id] = pb.Listing(summary)
	}
	return listings, err
}
