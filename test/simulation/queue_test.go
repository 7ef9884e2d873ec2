package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/store/streams"
)

// queue is a JetStream consumer: at least once, in no order, with no fencing. The world's mu guards it.
type queue struct {
	world    *world
	messages []*message
	open     int
	// changed is closed when a message may have become due sooner.
	changed chan struct{}
}

type message struct {
	data       []byte
	due        time.Time
	deliveries int
}

func newQueue(w *world) *queue { return &queue{world: w, changed: make(chan struct{})} }

func (q *queue) add(data []byte, delay time.Duration) {
	q.world.locked(func() {
		m := &message{data: data}
		q.messages, q.open = append(q.messages, m), q.open+1
		q.postpone(m, delay)
	})
}

// postpone adds a little chance, so that no two things happen at one instant and a seed decides their order.
func (q *queue) postpone(m *message, delay time.Duration) {
	m.due = time.Now().Add(delay + time.Duration(q.world.random.IntN(5e6)))
	close(q.changed)
	q.changed = make(chan struct{})
}

// consumer is one process's view of a queue.
type consumer struct {
	*queue
	process *process
}

func (c consumer) Pull(_ context.Context, _ int, take func(streams.Delivery)) error {
	if err := c.process.pause(); err != nil {
		return err
	}
	var taken *delivery
	var changed <-chan struct{}
	wait := 24 * time.Hour
	c.world.locked(func() {
		changed = c.changed
		for _, m := range c.messages {
			if wait = min(wait, time.Until(m.due)); wait <= 0 {
				m.deliveries++
				m.due, taken = time.Now().Add(streams.AckWait), &delivery{c, m, m.deliveries}
				return
			}
		}
	})
	if taken != nil {
		take(taken)
		return nil
	}
	select {
	case <-changed:
	case <-time.After(wait):
	case <-c.process.draining.Done():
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
func (d *delivery) Working()                             { d.Later(streams.AckWait) }

func (d *delivery) Later(delay time.Duration) {
	if d.process.isRunning() {
		d.world.locked(func() { d.postpone(d.message, delay) })
	}
}

func (d *delivery) Ack(context.Context) {
	_ = d.process.write("ack", func() error {
		d.world.locked(func() {
			if at := slices.Index(d.messages, d.message); at >= 0 {
				d.messages, d.open = slices.Delete(d.messages, at, at+1), d.open-1
			}
		})
		return nil
	})
}
