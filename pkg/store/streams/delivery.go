package streams

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/pb"
)

// Delivery is a task or a report that comes again unless it is acknowledged.
// None of these calls is fenced or certain to arrive: ownership comes from the ledger.
type Delivery interface {
	Data(context.Context) ([]byte, error)
	// Count is how often it has been delivered, as far as the server remembers.
	Count() int
	// Sequence is its message's number in the stream.
	Sequence() uint64
	// Bundled reports whether it came with others, and so may be more than was asked for.
	Bundled() bool
	Ack(context.Context)
	// Later gives it back, to come again after a delay, or sooner if it was bundled.
	// No delay says that nothing was done about it.
	Later(time.Duration)
	// Working puts off redelivery by AckWait.
	Working()
}

// bundleLasts is how long a slow member may keep its bundle unacknowledged.
// It is well short of the time for which the ledger remembers those that have ended.
const bundleLasts = 30 * time.Second

// envelope is one message. It is acknowledged when each member is done, or has been published again by itself.
type envelope struct {
	queue    *Queue
	message  *nats.Msg
	count    int
	sequence uint64
	members  [][]byte
	received time.Time

	mu       sync.Mutex
	done     []bool
	open     int
	reported time.Time
}

func (q *Queue) unpack(message *nats.Msg, take func(Delivery)) {
	e := &envelope{queue: q, message: message, count: 2, received: time.Now()}
	if metadata, err := message.Metadata(); err == nil {
		e.count, e.sequence = int(metadata.NumDelivered), metadata.Sequence.Stream
	}
	// A message may have its one member elsewhere, or be in a newer format; Data sees to those.
	var bundle pb.Bundle
	if message.Header.Get(formatHeader) == "" && proto.Unmarshal(message.Data, &bundle) == nil {
		e.members = bundle.Members
	}
	e.open = max(len(e.members), 1)
	e.done = make([]bool, e.open)
	for index := range e.done {
		take(delivery{e, index})
	}
}

type delivery struct {
	*envelope
	index int
}

func (d delivery) Count() int       { return d.count }
func (d delivery) Sequence() uint64 { return d.sequence }
func (d delivery) Bundled() bool    { return len(d.done) > 1 }

// Data marks a task that has come before as begun, so that a copy which a worker publishes says so too.
func (d delivery) Data(ctx context.Context) ([]byte, error) {
	data, err := d.member(ctx)
	if st := d.queue.stream; err == nil && d.count > 1 && st == st.tasks { // encoded messages merge when they are joined
		data = pb.Pieces{data, pb.Encode(&pb.Task{Begun: true})}.Join()
	}
	return data, err
}

func (d delivery) member(ctx context.Context) ([]byte, error) {
	if d.members != nil {
		return d.members[d.index], nil
	}
	if owner := d.message.Header.Get(ownerHeader); owner != "" {
		capacity.AccountOf(ctx).Assign(owner)
	}
	data, err := d.queue.stream.load(ctx, d.message.Header, d.message.Data)
	if err != nil {
		return nil, err
	}
	member, ok := soleMember(data)
	if !ok {
		return nil, errors.New("a message on " + d.message.Subject + " is not one of Belay's")
	}
	return member, nil
}

func (d delivery) Ack(ctx context.Context) {
	d.mu.Lock()
	last := !d.done[d.index] && d.open == 1
	if !d.done[d.index] {
		d.done[d.index], d.open = true, d.open-1
	}
	d.mu.Unlock()
	if !last {
		return
	}
	if !d.queue.ownsPayloads || d.message.Header.Get(payloadHeader) == "" {
		_ = d.message.Ack()
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if d.message.AckSync(nats.Context(ctx)) == nil {
		d.queue.stream.release(ctx, d.message.Header)
	}
}

func (d delivery) isDone() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.done[d.index]
}

func (d delivery) Later(delay time.Duration) {
	if !d.isDone() && (!d.Bundled() || d.detach(delay > 0 || d.count > 1) != nil) {
		_ = d.message.NakWithDelay(delay)
	}
}

// detach publishes a member again by itself, and that copy takes over as its outbox.
func (d delivery) detach(begun bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	err := d.queue.republish(ctx, d.message.Subject, d.members[d.index], begun)
	if err == nil {
		d.Ack(ctx)
	}
	return err
}

func (d delivery) Working() {
	if d.isDone() {
		return
	}
	now := time.Now()
	d.mu.Lock()
	due := now.Sub(d.reported) > time.Second
	if due {
		d.reported = now
	}
	d.mu.Unlock()
	if due {
		_ = d.message.InProgress()
	}
	if d.Bundled() && now.Sub(d.received) > bundleLasts {
		go func() { _ = d.detach(true) }() // a failure is made up for at the next call
	}
}
