package runner

import (
	"context"
	"crypto/hmac"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// ResumePath is where the scheduler takes calls to resume URLs.
const ResumePath = "/webhook-waiting/"

// longestWait keeps a due time within what a journal can hold.
const longestWait = 100 * 365 * 24 * time.Hour

// Wait implements node.Host. The end of the wait is journaled when it is first asked for.
func (t *try) Wait(wait node.Wait) ([]item.Item, error) {
	op, wanted, err := t.nextOperation("wait", node.Read)
	if err != nil {
		return nil, err
	}
	if op.GetState() == pb.Operation_STATE_UNSPECIFIED || op.Hash != nil {
		op = wanted
		op.State, op.ForCall = pb.Operation_STATE_WAITING, wait.ForCall
		if now := time.Now(); !wait.Until.IsZero() || !wait.ForCall {
			op.Due = now.Add(min(max(wait.Until.Sub(now), 0), longestWait)).UnixNano()
		}
		t.record(op)
	}
	if op.State == pb.Operation_STATE_SUCCEEDED {
		return t.resultItems(op, nil)
	}
	var due time.Time
	if op.Due != 0 {
		due = time.Unix(0, op.Due)
	}
	left := time.Until(due)
	if due.IsZero() || left > shortWait || left > 0 && op.ForCall {
		t.pause = &pause{unit: t.unit, due: due, inTurn: true, forCall: op.ForCall}
		return nil, node.ErrSuspended
	}
	select {
	case <-time.After(left):
	case <-t.Ctx.Done():
		return nil, context.Cause(t.Ctx)
	}
	t.record(engine.Succeeded(op, nil))
	return nil, nil
}

// resultItems returns the items that a call or a sub-workflow gave, with the lineage of the sent items that they name.
func (t *try) resultItems(op *pb.Operation, sent []item.Item) ([]item.Item, error) {
	encoded, err := t.outcome(op)
	if err != nil || encoded == nil {
		return nil, err
	}
	var result pb.ChildResult
	if err := proto.Unmarshal(encoded, &result); err != nil {
		return nil, err
	}
	items, err := journal.DecodeItems(result.Items)
	for i, origin := range result.Origins {
		if i < len(items) && origin >= 0 && int(origin) < len(sent) {
			items[i].From = sent[origin].From
		}
	}
	return items, err
}

// resumeToken is the secret part of a resume URL. It names how many calls the
// execution took before, so that each URL ends one wait.
func (e *Environment) resumeToken(id uint64, earlierCalls uint32) string {
	return fmt.Sprintf("%d.%s", earlierCalls, e.Keyring.Sign(fmt.Sprintf("resume %d %d", id, earlierCalls)))
}

// CheckResumeToken reports whether an execution gave out a token, and for which of its calls.
func (e *Environment) CheckResumeToken(id uint64, token string) (earlierCalls uint32, genuine bool) {
	number, _, _ := strings.Cut(token, ".")
	parsed, _ := strconv.ParseUint(number, 10, 32) // a token that is not a number does not match below
	return uint32(parsed), hmac.Equal([]byte(token), []byte(e.resumeToken(id, uint32(parsed))))
}

func (t *try) ResumeURL() string { return t.runner.ResumeURL() }

// ResumeURL returns the URL that ends the execution's present or next wait for a call.
func (r *Runner) ResumeURL() string {
	state, env := r.State, r.env
	return env.Catalog.PublicURL() + ResumePath + journal.FormatID(state.Start.Id) + "/" + env.resumeToken(state.Start.Id, state.Calls)
}

// Deliver records a signal, before Run. It reports whether the execution was waiting for it.
func (r *Runner) Deliver(signal *pb.Signal) (bool, error) {
	op := r.awaiting(signal)
	if op == nil {
		return false, nil
	}
	var result pb.ChildResult
	if err := r.env.Keyring.OpenMessage(signal.SealedResult, &result); err != nil {
		return false, err
	}
	r.State.RecordSecrets(result.Secrets...)
	r.discountPause(time.Duration(result.PausedFor))
	next := engine.Succeeded(op, signal.SealedResult)
	if result.Error != nil {
		var unmasked *journal.Mask
		next = engine.Failed(op, r.State.Mask.EncodeError(unmasked.DecodeError(result.Error)))
		next.SealedResult, next.InDoubt, next.Repeatable = signal.SealedResult, result.InDoubt, !result.Unsettled
	}
	r.State.RecordOperation(next)
	if signal.Caller != nil {
		r.State.RecordCaller(signal.Caller)
		if r.callerWebhook().Mode == node.OnReceived {
			r.answer(nil)
		}
	}
	return true, nil
}

func (r *Runner) awaiting(signal *pb.Signal) *pb.Operation {
	if signal.Caller == nil {
		if op := r.State.Operation(journal.SlotOf(signal.Slot)); op != nil && engine.AwaitsChild(op) && op.Child == signal.Child {
			return op
		}
		return nil
	}
	if signal.EarlierCalls == r.State.Calls {
		for _, op := range slices.Backward(r.State.Operations()) {
			if op.State == pb.Operation_STATE_WAITING && op.ForCall && op.Slot.Node == signal.Caller.Node {
				return op
			}
		}
	}
	return nil
}
