package scheduler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// lookEvery is how often a waiting caller checks the ledger, in case its answer's notice was lost.
const lookEvery = 2 * time.Second

var errAnswerLost = errors.New("the execution has ended, but its answer was lost while a store was down")

// callers are the HTTP requests that wait on this scheduler for a worker's answer.
type callers struct {
	inbox   string
	mu      sync.Mutex
	waiting map[uint64]chan *pb.Answer
}

// expect registers a caller. It must be forgotten when the request is over.
func (c *callers) expect(n *engine.Node) (*pb.Caller, <-chan *pb.Answer) {
	caller, answered := &pb.Caller{Inbox: c.inbox, Call: rand.Uint64() | 1, Node: n.Name}, make(chan *pb.Answer, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		c.waiting = map[uint64]chan *pb.Answer{}
	}
	c.waiting[caller.Call] = answered
	return caller, answered
}

func (c *callers) forget(caller *pb.Caller) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, caller.Call)
}

func (c *callers) deliver(answer *pb.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case c.waiting[answer.Call] <- answer:
	default:
	}
}

// await returns the answer to a call that an execution took. Pick finds it in the execution's head.
func (s *Scheduler) await(ctx context.Context, id uint64, answered <-chan *pb.Answer, firstLook time.Duration, pick func(*pb.Head) *pb.Answer) (*pb.Answer, error) {
	timer := time.NewTimer(firstLook)
	defer timer.Stop()
	for pause := firstLook; ; timer.Reset(pause) {
		select {
		case answer := <-answered:
			if !answer.InLedger {
				return answer, nil
			}
		case <-timer.C:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		head, forgotten, _ := s.head(ctx, id) // while the ledger is down the caller goes on waiting
		if answer := pick(head); answer != nil {
			return answer, nil
		}
		if forgotten && len(answered) == 0 {
			return nil, errAnswerLost
		}
		pause = min(2*pause+10*time.Millisecond, lookEvery)
	}
}

// head returns an execution's head, or nil if the ledger has none.
func (s *Scheduler) head(ctx context.Context, id uint64) (head *pb.Head, forgotten bool, err error) {
	entry, err := s.Ledger.Peek(ctx, id, false)
	if errors.Is(err, ledger.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	head, err = pb.DecodeHead(entry.Head)
	return head, entry.Forgotten, err
}

// answerTo picks the answer to one call.
func answerTo(caller *pb.Caller) func(*pb.Head) *pb.Answer {
	return func(head *pb.Head) *pb.Answer {
		if head.GetAnswer().GetCall() == caller.Call {
			return head.Answer
		}
		return nil
	}
}
