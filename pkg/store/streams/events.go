package streams

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// EventsSubject is followed by a webhook's path.
const EventsSubject = "belay.events."

const (
	eventsConsumer = "scheduler"
	// eventsAtOnce is how many events are pulled together. Their tasks share syncs.
	eventsAtOnce = 1024
	// droppedLetterLasts is long enough for every scheduler's index to see that a letter is gone.
	droppedLetterLasts = "10m"
)

// Event is one delivery of a publisher's message. Nothing in it can be trusted.
type Event struct {
	Subject string
	Header  nats.Header
	Body    []byte
	// Sequence and Stored are the same in every delivery.
	Sequence   uint64
	Stored     time.Time
	Deliveries int
}

// Events is the stream that publishers write, with the consumer that the schedulers share.
type Events struct {
	streams *Streams
	puller  *puller
}

// Events sets up EVENTS, which refuses a publish while it holds so many. It is
// not a work queue, which would sync the removal of each message; Trim removes many at once.
func (s *Streams) Events(ctx context.Context, most int) (*Events, error) {
	// What else an operator has set, such as the stream's sources, stays.
	config := jetstream.StreamConfig{Name: EventsStream}
	if existing, err := s.js.Stream(ctx, EventsStream); err == nil {
		config = existing.CachedInfo().Config
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, err
	}
	config.Subjects, config.Replicas = []string{EventsSubject + ">"}, s.config.Replicas
	config.MaxMsgs, config.Discard, config.AllowAtomicPublish = int64(most), jetstream.DiscardNew, true
	if _, err := s.js.CreateOrUpdateStream(ctx, config); err != nil {
		return nil, fmt.Errorf("setting up stream %s: %w", EventsStream, err)
	}
	puller, err := s.consumer(ctx, EventsStream, eventsConsumer, "")
	return &Events{s, puller}, err
}

// HasEvents reports whether EVENTS has been set up.
func (s *Streams) HasEvents(ctx context.Context) (bool, error) {
	_, err := s.js.Stream(ctx, EventsStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Consume runs take on many events at once, until drain ends and those have
// finished. An event is acknowledged if take succeeds. None is pulled while mayTake fails.
func (e *Events) Consume(ctx, drain context.Context, mayTake func() error, take func(context.Context, Event) error) {
	var running errgroup.Group
	running.SetLimit(2 * eventsAtOnce)
	for drain.Err() == nil {
		err := mayTake()
		if err == nil {
			err = e.puller.pull(ctx, eventsAtOnce, func(message *nats.Msg) {
				ctx, account := capacity.Open(ctx, EventsStream)
				// No more is pulled until there is room for what has come.
				_ = capacity.Reserve(ctx, len(message.Data)) // it fails only when ctx ends, as take then does
				running.Go(func() error {
					defer account.Close()
					takeEvent(ctx, message, take)
					return nil
				})
			})
		}
		if err != nil {
			Pause(drain, pullWait/2)
		}
	}
	_ = running.Wait()
}

func takeEvent(ctx context.Context, message *nats.Msg, take func(context.Context, Event) error) {
	metadata, err := message.Metadata()
	if err == nil {
		err = take(ctx, Event{
			Subject: message.Subject, Header: message.Header, Body: message.Data,
			Sequence: metadata.Sequence.Stream, Stored: metadata.Timestamp, Deliveries: int(metadata.NumDelivered),
		})
	}
	if err == nil {
		_ = message.Ack() // one that is lost only causes a redelivery
	} else if ctx.Err() == nil {
		slog.Debug("an event is left for later", "error", err)
		_ = message.NakWithDelay(time.Second)
	}
}

// Waiting returns how many events have not been acknowledged.
func (e *Events) Waiting(ctx context.Context) (int, error) {
	// It asks through a handle of its own, because a handle's cached info is not safe to share.
	consumer, err := e.streams.js.Consumer(ctx, EventsStream, eventsConsumer)
	if err != nil {
		return 0, err
	}
	info := consumer.CachedInfo()
	return int(info.NumPending) + info.NumAckPending, nil
}

// Trim removes the events that come before the first unacknowledged one.
func (e *Events) Trim(ctx context.Context) error {
	events, err := e.streams.js.Stream(ctx, EventsStream)
	if err != nil {
		return err
	}
	if events.CachedInfo().Config.Sources != nil && e.streams.serverIsOlderThan(oldestSourcingServer) {
		return fmt.Errorf("EVENTS has sources, which a nats-server before %s would read again from their start; it fills up until NATS is upgraded", oldestSourcingServer)
	}
	return e.streams.trim(ctx, events, eventsConsumer)
}

// DropDeadLetter closes a letter as PutDeadLetter does, with a marker that soon
// expires, so that a flood of letters leaves no flood of markers.
func (s *Streams) DropDeadLetter(ctx context.Context, letter Stored) error {
	message := recordMessage(deadLetterSubject+journal.FormatID(letter.Summary.Origin), &pb.Record{Summary: letter.Summary}, true)
	message.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(letter.Revision, 10))
	message.Header.Set(jetstream.MsgTTLHeader, droppedLetterLasts)
	return s.deadLetters.publish(ctx, message) // Tidy removes its object, if it has one
}
