package streams

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// LINES holds the first task of each execution that a rule orders, from its acceptance to its end. That
// message is never rewritten, so its sequence number is its place. A dead letter's hold is a second message.
const (
	linesSubject = "belay.lines."
	// holdSuffix follows the execution's id in the subject of its hold.
	holdSuffix = ".hold"
	// ticketHeader repeats a task's ticket, so that a follower need not read journals.
	ticketHeader = "Belay-Ticket"
	holdHeader   = "Belay-Hold"
	held, lifted = "held", "lifted"

	closedSubject = "belay.closed"
)

// LineMarkerLasts is how long LINES shows that a message has been removed. A follower that is further behind must start again.
const LineMarkerLasts = time.Minute

// LineStep is what a message on LINES says of an execution.
type LineStep int

// The steps, in their order. Only an execution whose dead letter holds its place has more than Joined and Left.
const (
	Joined LineStep = iota
	Held
	Lifted
	Left
	HoldDropped
)

// LineChange is one message on LINES.
type LineChange struct {
	ID   uint64
	Step LineStep
	// Ticket is set for Joined.
	Ticket   *pb.Ticket
	Sequence uint64
}

// Line reads a change to LINES.
func (c Change) Line() (change LineChange, err error) {
	id, ofHold := strings.CutSuffix(c.Key, holdSuffix)
	if change.ID, err = journal.ParseID(id); err != nil {
		return change, err
	}
	switch change.Sequence = c.Revision; {
	case c.Header.Get(ticketHeader) != "":
		encoded, err := base64.RawStdEncoding.DecodeString(c.Header.Get(ticketHeader))
		change.Step, change.Ticket = Joined, &pb.Ticket{}
		return change, errors.Join(err, proto.Unmarshal(encoded, change.Ticket))
	case c.Header.Get(holdHeader) == held:
		change.Step = Held
	case c.Header.Get(holdHeader) == lifted:
		change.Step = Lifted
	case ofHold:
		change.Step = HoldDropped
	default:
		change.Step = Left
	}
	return change, nil
}

func lineSubject(id uint64) string { return linesSubject + journal.FormatID(id) }

// joinMessage is refused if the execution has joined before, which would otherwise lose its place.
func (s *Streams) joinMessage(ctx context.Context, task *pb.Task) (*nats.Msg, error) {
	message := &nats.Msg{Subject: lineSubject(task.Id), Header: nats.Header{
		ticketHeader: {base64.RawStdEncoding.EncodeToString(pb.Encode(task.Ticket))}, jetstream.ExpectedLastSubjSeqHeader: {"0"},
	}}
	return message, s.lines.attach(ctx, message, pb.EncodeSharing(task))
}

func (s *Streams) join(ctx context.Context, task *pb.Task) error {
	return s.JoinInOrder(ctx, []*pb.Task{task})
}

// publishFirst returns once the subject has a message. A conflict alone does not prove that, as the other write may yet fail.
func (s *Streams) publishFirst(ctx context.Context, message *nats.Msg) error {
	err := s.lines.publish(ctx, message)
	for pause := time.Millisecond; IsConflict(err) && pause < requestTimeout/2; pause *= 2 {
		if _, missing := s.lines.last(ctx, message.Subject); !errors.Is(missing, ErrNotFound) {
			return missing
		}
		Pause(ctx, pause)
	}
	return err
}

// JoinInOrder puts tasks in their lines. However it fails, none has joined unless all before it have.
func (s *Streams) JoinInOrder(ctx context.Context, tasks []*pb.Task) error {
	var batch []*nats.Msg
	size, seen := 0, make(map[uint64]bool, len(tasks))
	for _, task := range tasks {
		if seen[task.Id] {
			continue
		}
		message, err := s.joinMessage(ctx, task)
		if err != nil {
			return err
		}
		seen[task.Id], batch, size = true, append(batch, message), size+len(message.Data)
		if len(batch) == maxBatch || size >= maxBatchBytes {
			if err := s.joinTogether(ctx, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return s.joinTogether(ctx, batch)
}

// joinTogether stores all of the messages or none. One that is there already fails the batch, which then goes without it.
func (s *Streams) joinTogether(ctx context.Context, batch []*nats.Msg) error {
	for len(batch) > 1 {
		refusal := s.lines.publishTogether(batch)
		if refusal == nil {
			return nil
		}
		missing, err := s.notYetInLine(ctx, batch)
		if err != nil || len(missing) == len(batch) {
			return errors.Join(refusal, err)
		}
		batch = missing
	}
	if len(batch) == 0 {
		return nil
	}
	return s.publishFirst(ctx, batch[0])
}

func (s *Streams) notYetInLine(ctx context.Context, batch []*nats.Msg) ([]*nats.Msg, error) {
	missing := make([]*nats.Msg, len(batch))
	var reads errgroup.Group
	reads.SetLimit(MaxBundle)
	for i, message := range batch {
		reads.Go(func() error {
			_, err := s.lines.last(ctx, message.Subject)
			if errors.Is(err, ErrNotFound) {
				missing[i], err = message, nil
			}
			return err
		})
	}
	err := reads.Wait()
	return slices.DeleteFunc(missing, func(message *nats.Msg) bool { return message == nil }), err
}

// InLine returns the first task of an execution that has joined and not left, or fails with ErrNotFound.
func (s *Streams) InLine(ctx context.Context, id uint64) (*pb.Task, error) {
	message, err := s.lines.last(ctx, lineSubject(id))
	if err != nil {
		return nil, err
	}
	if message.Header.Get(ticketHeader) == "" {
		return nil, ErrNotFound
	}
	task := &pb.Task{}
	return task, s.decode(ctx, message, task)
}

// TicketOf is InLine without the task's items.
func (s *Streams) TicketOf(ctx context.Context, id uint64) (*pb.Ticket, error) {
	message, err := s.lines.last(ctx, lineSubject(id))
	if err != nil {
		return nil, err
	}
	change, err := Change{Key: keyOf(message.Subject), Header: message.Header}.Line()
	if err == nil && change.Step != Joined {
		err = ErrNotFound
	}
	return change.Ticket, err
}

// Leave gives an execution's place up.
func (s *Streams) Leave(ctx context.Context, id uint64) error {
	return s.removeFromLines(ctx, lineSubject(id))
}

// PutHold notes that an execution has ended, and that its dead letter keeps its place. It does not undo LiftHold.
func (s *Streams) PutHold(ctx context.Context, id uint64) error {
	return s.publishFirst(ctx, &nats.Msg{Subject: lineSubject(id) + holdSuffix, Header: nats.Header{holdHeader: {held}, jetstream.ExpectedLastSubjSeqHeader: {"0"}}})
}

// LiftHold notes that no replay that joins from now on takes the place.
func (s *Streams) LiftHold(ctx context.Context, id uint64) error {
	return s.lines.publish(ctx, &nats.Msg{Subject: lineSubject(id) + holdSuffix, Header: nats.Header{holdHeader: {lifted}}})
}

// DropHold removes the hold of an execution that has left.
func (s *Streams) DropHold(ctx context.Context, id uint64) error {
	return s.removeFromLines(ctx, lineSubject(id)+holdSuffix)
}

func (s *Streams) removeFromLines(ctx context.Context, subject string) error {
	return s.lines.publish(ctx, &nats.Msg{Subject: subject, Header: nats.Header{jetstream.MsgTTLHeader: {LineMarkerLasts.String()}}})
}

// FollowLines applies each change to LINES, from its start, until ctx ends. CatchUp returns once all that was stored before it has been.
func (s *Streams) FollowLines(ctx context.Context, apply func(LineChange)) (run func(), catchUp func(context.Context) error) {
	follower := s.follow(LinesStream, true)
	run = func() {
		follower.Run(ctx, func(change Change) {
			if line, err := change.Line(); err == nil { // any other message is not one of Belay's
				apply(line)
			}
		})
	}
	return run, func(ctx context.Context) error {
		_, err := follower.CatchUp(ctx)
		return err
	}
}

// sendClosed is a notice that a dead letter may have been closed, so that a place which it holds is freed at once.
func (s *Streams) sendClosed(origin uint64) {
	_ = s.conn.Publish(closedSubject, []byte(journal.FormatID(origin)))
}

// ReceiveClosed passes those notices to take until ctx ends.
func (s *Streams) ReceiveClosed(ctx context.Context, take func(origin uint64)) error {
	return s.subscribe(ctx, closedSubject, func(data []byte) {
		if origin, err := journal.ParseID(string(data)); err == nil {
			take(origin)
		}
	})
}

// Lines visits the messages on LINES that no earlier call has visited, in their order.
func (e *Export) Lines(ctx context.Context, visit func(*pb.StoredMessage) error) error {
	st := e.streams.lines
	state, err := st.state(ctx)
	if err != nil {
		return err
	}
	after := e.reached[st]
	e.reached[st] = state.LastSeq
	return e.read(ctx, st.handle, after, state.LastSeq, visit)
}
