package simulation

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler/order"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// lineStream is LINES: the latest message of each subject, of which markers expire. The world's mu guards it.
type lineStream struct {
	messages []*lineMessage
	last     uint64
	written  time.Time
	// grown is closed when a message is added.
	grown chan struct{}
	orderFacts
}

type lineMessage struct {
	streams.LineChange
	task   *pb.Task
	stored time.Time
}

func (m *lineMessage) isOfHold() bool { return m.Step != streams.Joined && m.Step != streams.Left }

func (s *lineStream) present() []*lineMessage {
	s.messages = slices.DeleteFunc(s.messages, func(m *lineMessage) bool {
		return (m.Step == streams.Left || m.Step == streams.HoldDropped) && time.Since(m.stored) > streams.LineMarkerLasts
	})
	return s.messages
}

func (s *lineStream) find(id uint64, ofHold bool) *lineMessage {
	if at := slices.IndexFunc(s.present(), func(m *lineMessage) bool { return m.ID == id && m.isOfHold() == ofHold }); at >= 0 {
		return s.messages[at]
	}
	return nil
}

// put does nothing for a join or a hold whose subject has a message.
func (s *lineStream) put(w *world, id uint64, step streams.LineStep, task *pb.Task) {
	m := &lineMessage{streams.LineChange{ID: id, Step: step, Ticket: task.GetTicket(), Sequence: s.last + 1}, task, time.Now()}
	earlier := s.find(id, m.isOfHold())
	if earlier != nil && (step == streams.Joined || step == streams.Held) {
		return
	}
	w.log("lines: %d %s", id, []string{"joins", "is held", "has its hold lifted", "leaves", "has its hold dropped"}[step])
	s.messages = append(slices.DeleteFunc(s.messages, func(other *lineMessage) bool { return other == earlier }), m)
	s.last, s.written = m.Sequence, m.stored
	close(s.grown)
	s.grown = make(chan struct{})
}

// waiting returns the first tasks that have not been let in. The stream may be nil.
func (s *lineStream) waiting() (tasks []*pb.Task) {
	if s == nil {
		return nil
	}
	for _, m := range s.present() {
		if m.Step == streams.Joined && !s.byID[m.ID].letIn && s.find(m.ID, true) == nil {
			tasks = append(tasks, m.task)
		}
	}
	return tasks
}

// moving is 1 until the ushers have had time to see to all that has happened. The stream may be nil.
func (s *lineStream) moving() int {
	if s != nil && time.Since(s.written) < 80*time.Second && slices.ContainsFunc(s.present(), func(m *lineMessage) bool { return m.Step <= streams.Lifted }) {
		return 1
	}
	return 0
}

func (s stores) InLine(_ context.Context, id uint64) (task *pb.Task, err error) {
	if s.world.lines == nil {
		return nil, streams.ErrNotFound
	}
	err = s.look(about("in line", id), func(w *world) error {
		if m := w.lines.find(id, false); m != nil {
			task = proto.CloneOf(m.task)
		}
		return foundIf(task != nil)
	})
	return task, err
}

func (s stores) TicketOf(ctx context.Context, id uint64) (*pb.Ticket, error) {
	task, err := s.InLine(ctx, id)
	return task.GetTicket(), err
}

func (s stores) step(id uint64, step streams.LineStep) error {
	return s.change(about(fmt.Sprint("line step ", step), id), func(w *world) {
		w.lines.noteStep(w, id, step)
		w.lines.put(w, id, step, nil)
	})
}

func (s stores) Leave(_ context.Context, id uint64) error    { return s.step(id, streams.Left) }
func (s stores) PutHold(_ context.Context, id uint64) error  { return s.step(id, streams.Held) }
func (s stores) LiftHold(_ context.Context, id uint64) error { return s.step(id, streams.Lifted) }
func (s stores) DropHold(_ context.Context, id uint64) error { return s.step(id, streams.HoldDropped) }

// ReceiveClosed loses every notice, so an usher must find a closed letter by itself.
func (s stores) ReceiveClosed(context.Context, func(uint64)) error { return nil }

func (s stores) FollowLines(ctx context.Context, apply func(streams.LineChange)) (run func(), catchUp func(context.Context) error) {
	var applied atomic.Uint64
	next := func() (next *lineMessage, grown chan struct{}, err error) {
		err = s.look("following", func(w *world) error {
			if at := slices.IndexFunc(w.lines.present(), func(m *lineMessage) bool { return m.Sequence > applied.Load() }); at >= 0 {
				next = w.lines.messages[at]
			} else {
				applied.Store(w.lines.last)
			}
			grown = w.lines.grown
			return nil
		})
		return next, grown, err
	}
	run = func() {
		for m, grown, err := next(); err == nil && ctx.Err() == nil; m, grown, err = next() {
			if m != nil {
				apply(m.LineChange)
				applied.Store(m.Sequence)
				continue
			}
			select {
			case <-grown:
			case <-ctx.Done():
			}
		}
	}
	return run, func(ctx context.Context) error {
		var last uint64
		err := s.look("catching up", func(w *world) error {
			last = w.lines.last
			return nil
		})
		for err == nil && applied.Load() < last {
			if err = ctx.Err(); err == nil {
				err = s.pause("catching up")
			}
		}
		return err
	}
}

// keepUsher runs a scheduler's usher, and another whenever that one crashes or drains.
func (w *world) keepUsher(name string) {
	for w.clock.await(name); w.ctx.Err() == nil; w.clock.await(name) {
		var p *process
		w.locked(func() { p = w.newProcess("usher") })
		context.AfterFunc(p.draining, func() { time.AfterFunc(time.Second+time.Nanosecond, p.kill) })
		stores := stores{process: p}
		order.New(order.Config{
			Store: stores, Ledger: stores, Enqueue: stores.Enqueue, Rules: func() *policy.File { return catalog{process: p}.InForce().File },
		}).Run(p.ctx, p.draining)
	}
}
