package streams

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// EventReader reads events in the stream's order, whichever scheduler they are delivered to.
// It is not safe for concurrent use.
type EventReader struct {
	events *Events
	// created tells the stream from one that is made anew, whose numbers start again.
	created time.Time
	reached uint64
}

// Reader returns one that has read nothing.
func (e *Events) Reader() *EventReader { return &EventReader{events: e} }

// ReadUpTo passes on, some at a time, the events that it has not yet read, up to a sequence number or the
// stream's present end. It leaves out those before the first unacknowledged one. What take fails on comes again.
func (r *EventReader) ReadUpTo(ctx context.Context, last uint64, take func([]Event) error) error {
	handle, err := r.events.streams.js.Stream(ctx, EventsStream)
	if err != nil {
		return err
	}
	info := handle.CachedInfo()
	if !info.Created.Equal(r.created) {
		r.created, r.reached = info.Created, 0
	}
	if last = min(last, info.State.LastSeq); last <= r.reached || info.State.Msgs == 0 {
		return nil
	}
	consumer, err := handle.Consumer(ctx, eventsConsumer)
	if err != nil {
		return err
	}
	r.reached = max(r.reached, consumer.CachedInfo().AckFloor.Stream, info.State.FirstSeq-1)
	st := &stream{Streams: r.events.streams, name: EventsStream, handle: handle}
	for atOnce := uint64(maxBatch); r.reached < last; {
		upTo := min(r.reached+atOnce, last)
		events, err := readEvents(ctx, st, r.reached+1, upTo)
		if errors.Is(err, errTooMuch) {
			atOnce = uint64(len(events)+1) / 2
			continue
		}
		if err == nil {
			err = take(events)
		}
		if err != nil {
			return err
		}
		r.reached = upTo
	}
	return nil
}

var errTooMuch = errors.New("the events are too large to be held at once")

func readEvents(ctx context.Context, st *stream, first, last uint64) (events []Event, err error) {
	var adding sync.Mutex
	size := 0
	err = st.each(ctx, EventsSubject+">", first, last, func(message *jetstream.RawStreamMsg) error {
		if message.Header.Get(fillerHeader) != "" {
			return nil
		}
		adding.Lock()
		defer adding.Unlock()
		if size += len(message.Data); size > 2*maxBatchBytes && len(events) > 0 {
			return errTooMuch
		}
		events = append(events, Event{Subject: message.Subject, Header: message.Header, Body: message.Data, Sequence: message.Sequence, Stored: message.Time, Deliveries: 1})
		return nil
	})
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return events, err
}
