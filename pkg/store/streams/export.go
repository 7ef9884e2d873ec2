package streams

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// The streams whose messages a backup holds as they are.
const (
	EventsStream        = "EVENTS"
	LinesStream         = "LINES"
	ParkedStream        = "PARKED"
	HistoryStream       = "HISTORY"
	DeadLettersStream   = "DEADLETTERS"
	AuditStream         = "AUDIT"
	ConversationsStream = "CONVERSATIONS"
	StateStream         = "KV_STATE"
	CatalogStream       = "KV_CATALOG"
	VersionsStream      = "OBJ_VERSIONS"
)

// Export reads the streams while they are in use. Each of its calls visits every
// message that its stream holds from the call's start to its end, and may visit others.
type Export struct {
	streams *Streams
	// reached is the sequence number up to which each queue has been read.
	reached map[*stream]uint64
}

// Export begins a reading.
func (s *Streams) Export() *Export { return &Export{s, map[*stream]uint64{}} }

// mostRounds is how often a task can go from WAKEUPS to TASKS: at first, out of its bundle, and to the overflow lane.
const mostRounds = 3

// Tasks visits each queued task, encoded. A task is stored in its next place before
// it leaves the last, so reading along its longest way misses none that is on the move.
// Wake-ups that are not yet due are left out, since a worker publishes them again from the journal.
func (e *Export) Tasks(ctx context.Context, visit func(task []byte) error) error {
	for range mostRounds {
		if err := e.queue(ctx, e.streams.wakeups, wakeNowSubject+".*", visit); err != nil {
			return err
		}
		if err := e.queue(ctx, e.streams.tasks, ">", visit); err != nil {
			return err
		}
	}
	return nil
}

// Failures visits each encoded report on FAILURES that no earlier call has visited.
func (e *Export) Failures(ctx context.Context, visit func(record []byte) error) error {
	return e.queue(ctx, e.streams.failures, ">", visit)
}

// queue asks for one message at a time, because a work queue allows no second consumer.
func (e *Export) queue(ctx context.Context, st *stream, subject string, visit func(member []byte) error) error {
	state, err := st.state(ctx)
	if err != nil {
		return err
	}
	for e.reached[st] < state.LastSeq {
		message, err := st.handle.GetMsg(ctx, e.reached[st]+1, jetstream.WithGetMsgSubject(subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		err = e.withData(ctx, message.Header, message.Data, func(data []byte) error {
			var bundle pb.Bundle
			err := proto.Unmarshal(data, &bundle)
			for _, member := range bundle.Members {
				if err == nil {
					err = visit(member)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		e.reached[st] = message.Sequence
	}
	return nil
}

// HistoryMark returns the sequence number of the latest execution in HISTORY.
func (e *Export) HistoryMark(ctx context.Context) (uint64, error) {
	state, err := e.streams.history.state(ctx)
	return state.LastSeq, err
}

// Messages visits the messages of a stream in order. A stream that does not exist has none.
//
// A message that is replaced before it is reached has moved past the end, so reading goes on beyond that.
// A stream that grows with every execution might outrun the reader, and is followed to a second end only.
func (e *Export) Messages(ctx context.Context, name string, visit func(*pb.StoredMessage) error) error {
	handle, err := e.streams.js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) && name == EventsStream {
		return nil
	}
	if err != nil {
		return err
	}
	if name != EventsStream && name != ParkedStream && name != HistoryStream {
		return e.read(ctx, handle, 0, math.MaxUint64, visit)
	}
	first := handle.CachedInfo().State.LastSeq
	if err := e.read(ctx, handle, 0, first, visit); err != nil {
		return err
	}
	second, err := e.streams.stateOf(ctx, name)
	if err != nil {
		return err
	}
	return e.read(ctx, handle, first, second.LastSeq, visit)
}

// read visits the messages after one sequence number, up to another or until there are no more.
func (e *Export) read(ctx context.Context, handle jetstream.Stream, after, upTo uint64, visit func(*pb.StoredMessage) error) error {
	if after == upTo {
		return nil
	}
	consumer, err := handle.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1, InactiveThreshold: time.Minute, MaxResetAttempts: 5,
	})
	if err != nil || consumer.CachedInfo().NumPending == 0 {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(max(maxBatchBytes, 2*int(e.streams.conn.MaxPayload()))))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for after < upTo {
		message, err := messages.Next(jetstream.NextMaxWait(time.Second))
		if errors.Is(err, nats.ErrTimeout) { // what was pending may have been removed
			if _, err = handle.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(">")); err == nil {
				continue
			} else if errors.Is(err, jetstream.ErrMsgNotFound) {
				return nil
			}
		}
		if err != nil {
			return err
		}
		metadata, err := message.Metadata()
		if err != nil || metadata.Sequence.Stream > upTo {
			return err
		}
		if err := e.visitMessage(ctx, message, metadata, visit); err != nil {
			return err
		}
		if after = metadata.Sequence.Stream; metadata.NumPending == 0 {
			break
		}
	}
	return nil
}

// withData passes on a message's data, unless its payload is removed first: the message has then moved on.
func (e *Export) withData(ctx context.Context, header nats.Header, data []byte, use func([]byte) error) error {
	name := header.Get(payloadHeader)
	if name == "" {
		return use(data)
	}
	ctx, account := capacity.Open(ctx, "backup")
	defer account.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The read of an object that is removed meanwhile would only end at its timeout.
	loaded := make(chan error, 1)
	go func() {
		var err error
		data, err = e.streams.load(ctx, header, nil)
		loaded <- err
	}()
	for {
		select {
		case err := <-loaded:
			if err == nil {
				return use(data)
			}
			if e.streams.isRemoved(ctx, name) {
				return nil
			}
			return err
		case <-time.After(time.Second):
			if ctx.Err() != nil || e.streams.isRemoved(ctx, name) {
				return context.Cause(ctx)
			}
		}
	}
}

func (e *Export) visitMessage(ctx context.Context, message jetstream.Msg, metadata *jetstream.MsgMetadata, visit func(*pb.StoredMessage) error) error {
	stored := &pb.StoredMessage{
		Stream: metadata.Stream, Subject: []byte(message.Subject()), Data: message.Data(),
		Sequence: metadata.Sequence.Stream, Stored: metadata.Timestamp.UnixNano(),
	}
	isEvent := stored.Stream == EventsStream
	for name, values := range message.Headers() {
		switch forServer := strings.HasPrefix(name, "Nats-"); {
		case isEvent && forServer: // a workflow still sees it, and the server does not act on it again
			name = strings.ToLower(name)
		case !isEvent && (name == payloadHeader || name == keyHeader || name == repeatHeader || forServer && name != jetstream.MsgTTLHeader && name != jetstream.MsgRollup):
			continue
		}
		for _, value := range values {
			stored.Headers = append(stored.Headers, []byte(name), []byte(value))
		}
	}
	if isEvent { // a publisher's headers name no payload
		return visit(stored)
	}
	return e.withData(ctx, message.Headers(), message.Data(), func(data []byte) error {
		stored.Data = data
		return visit(stored)
	})
}

// ChangeOf reads a message of a backup.
func ChangeOf(stored *pb.StoredMessage) Change {
	change := Change{Key: keyOf(string(stored.Subject)), Header: nats.Header{}, Data: stored.Data, Revision: stored.Sequence, Stored: time.Unix(0, stored.Stored)}
	for i := 0; i+1 < len(stored.Headers); i += 2 {
		change.Header.Add(string(stored.Headers[i]), string(stored.Headers[i+1]))
	}
	return change
}

// Parked reads a change to PARKED, without the task's journal. It returns nil for the marker of an end.
func (c Change) Parked() *pb.Task {
	id, err := journal.ParseID(c.Key)
	if err != nil || c.Header.Get(queueHeader) == "" {
		return nil
	}
	return &pb.Task{Id: id, Queue: c.Header.Get(queueHeader), Epoch: c.Header.Get(epochHeader)}
}
