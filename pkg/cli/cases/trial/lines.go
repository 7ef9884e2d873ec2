package trial

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler/order"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// usherTakes is how long a test run goes on after a change to the lines, since the usher sees to some things only once a second.
const usherTakes = 2 * time.Second

// lines is the stream LINES, and implements order.Store. The world's mu guards it.
type lines struct {
	*queue
	// present holds the messages about the executions that have not left.
	present []streams.LineChange
	tasks   map[uint64]*pb.Task
	last    uint64
	// follower is the present usher's, if there is one.
	follower func(streams.LineChange)
}

// soleUsher is a ledger in which the usher's post is always free, as the one before has gone for good.
type soleUsher struct{ ledger.Ledger }

func (soleUsher) Hold(context.Context, string, string, int, time.Duration) (time.Duration, error) {
	return 0, nil
}

// usher lets executions in until ctx ends.
func (l *lines) usher(ctx context.Context) {
	w := l.world
	rules := func() *policy.File { return w.trial.folder.policies }
	if rules().Orders() {
		order.New(order.Config{Store: l, Ledger: soleUsher{w.ledger}, Rules: rules, Enqueue: l.Enqueue}).Run(ctx, ctx)
	}
}

func (l *lines) FollowLines(_ context.Context, apply func(streams.LineChange)) (run func(), catchUp func(context.Context) error) {
	l.world.locked(func() {
		l.follower = apply
		for _, change := range l.present {
			apply(change)
		}
	})
	return func() {}, context.Context.Err
}

func (l *lines) join(task *pb.Task) error { return l.put(task.Id, streams.Joined, proto.CloneOf(task)) }

func (l *lines) put(id uint64, step streams.LineStep, task *pb.Task) error {
	l.world.changing(func() {
		if slices.ContainsFunc(l.present, func(change streams.LineChange) bool { return change.ID == id && change.Step == step }) {
			return
		}
		l.last++
		change := streams.LineChange{ID: id, Step: step, Ticket: task.GetTicket(), Sequence: l.last}
		l.present = append(l.present, change)
		switch step {
		case streams.Joined:
			l.tasks[id] = task
		case streams.Left:
			delete(l.tasks, id)
			l.present = slices.DeleteFunc(l.present, func(change streams.LineChange) bool { return change.ID == id })
		}
		if l.follower != nil {
			l.follower(change)
		}
		l.world.beginShift()
		l.add(&message{act: func() {}}, time.Now().Add(usherTakes))
	})
	return nil
}

func (l *lines) Leave(_ context.Context, id uint64) error    { return l.put(id, streams.Left, nil) }
func (l *lines) PutHold(_ context.Context, id uint64) error  { return l.put(id, streams.Held, nil) }
func (l *lines) LiftHold(_ context.Context, id uint64) error { return l.put(id, streams.Lifted, nil) }

// DropHold and ReceiveClosed have nothing to do, since nobody closes a dead letter in a test.
func (l *lines) DropHold(context.Context, uint64) error            { return nil }
func (l *lines) ReceiveClosed(context.Context, func(uint64)) error { return nil }

func (l *lines) InLine(_ context.Context, id uint64) (*pb.Task, error) {
	task, err := lookUp(l.queue, l.tasks, id)
	return proto.CloneOf(task), err
}

func (l *lines) TicketOf(_ context.Context, id uint64) (*pb.Ticket, error) {
	task, err := lookUp(l.queue, l.tasks, id)
	return task.GetTicket(), err
}

func (l *lines) DeadLetter(_ context.Context, origin uint64, _ bool) (streams.Stored, error) {
	return summaryIn(l.queue, l.letters, origin)
}
