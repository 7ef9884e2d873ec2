package scheduler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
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
func (c *callers) expect(nodeName string) (*pb.Caller, <-chan *pb.Answer) {
	caller, answered := &pb.Caller{Inbox: c.inbox, Call: rand.Uint64() | 1, Node: nodeName}, make(chan *pb.Answer, 1)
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

// Waiting returns how many callers wait for an answer.
func (d *Dispatcher) Waiting() int {
	d.callers.mu.Lock()
	defer d.callers.mu.Unlock()
	return len(d.callers.waiting)
}

// await returns the answer to a call that an execution took. Pick finds it in the execution's head.
func (d *Dispatcher) await(ctx context.Context, id uint64, answered <-chan *pb.Answer, firstLook time.Duration, pick func(*pb.Head) *pb.Answer) (*pb.Answer, error) {
	timer := time.NewTimer(firstLook)
	defer timer.Stop()
	counted := 0
	for pause := firstLook; ; timer.Reset(pause) {
		select {
		case answer := <-answered:
			if !answer.InLedger {
				return answer, nil
			}
			counted = int(answer.Size)
			if err := reserveAnswer(ctx, counted); err != nil {
				return nil, err
			}
		case <-timer.C:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		head, forgotten, _ := d.head(ctx, id)    // while the ledger is down the caller goes on waiting
		if answer := pick(head); answer != nil { // one that came with no notice has been read already
			return answer, reserveAnswer(capacity.WithoutWaiting(ctx), len(answer.SealedResponse)-counted)
		}
		if forgotten && len(answered) == 0 {
			return nil, errAnswerLost
		}
		pause = min(2*pause+10*time.Millisecond, lookEvery)
	}
}

// head returns an execution's head, or nil if the ledger has none.
func (d *Dispatcher) head(ctx context.Context, id uint64) (head *pb.Head, forgotten bool, err error) {
	entry, err := d.intake.Ledger.Peek(ctx, id, false)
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

// compose lays a worker's answer, if there is one, over what the webhook prepared.
func (d *Dispatcher) compose(id uint64, prepared node.Response, answer *pb.Answer, err error) (node.Response, error) {
	response, header := prepared, http.Header{}
	if sealed := answer.GetSealedResponse(); err == nil && sealed != nil {
		response, err = d.intake.Environment.OpenResponse(sealed)
		maps.Copy(header, prepared.Header)
	}
	maps.Copy(header, response.Header)
	header.Set(ExecutionHeader, journal.FormatID(id))
	response.Header = header
	return response, err
}

func (d *Dispatcher) call(w http.ResponseWriter, r *http.Request, params *item.Object, path string) *node.Call {
	r.Body = http.MaxBytesReader(w, r.Body, int64(d.intake.Environment.Limits.WebhookBytes))
	return &node.Call{Request: r, Params: params, URL: d.intake.Environment.Catalog.PublicURL() + path}
}
