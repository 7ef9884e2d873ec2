package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// ErrCannotResume means that an execution does not stand at the Wait node that a request is for.
var ErrCannotResume = errors.New("the execution cannot be resumed")

// resumePatience is how long a caller is held for a worker to end a wait. With no worker up, it ends later.
const resumePatience = 10 * time.Second

// WaitEnd is an operator's word that an execution is to go on from its Wait node.
type WaitEnd struct {
	// Node, if set, is the Wait node that the execution must stand at.
	Node string
	// Query and Body stand for those of the call that the node waits for. Either may be nil.
	Query      *item.Object
	Body       item.Value
	By, Reason string
}

// EndWait returns the Wait node's name, and whether no worker has answered yet. The worker decides
// whether the operator came first, so a wait that a call or its time limit has ended is not ended again.
func (o *Operator) EndWait(ctx context.Context, execution *pb.Record, end WaitEnd) (nodeName string, pending bool, err error) {
	wait, state, err := o.openWait(ctx, execution)
	if err != nil {
		return "", false, err
	}
	nodeName = wait.Slot.Node
	signal := &pb.Signal{Slot: wait.Slot, Resumption: &pb.Resumption{By: end.By, Reason: end.Reason}}
	switch {
	case end.Node != "" && end.Node != nodeName:
		return "", false, fmt.Errorf("%w: it waits at %q, not at %q", ErrCannotResume, nodeName, end.Node)
	case wait.ForCall:
		signal.SealedResult = o.Environment.Keyring.SealMessage(&pb.ChildResult{Items: journal.EncodeItems(o.asCall(end, state))})
	case end.Query != nil || end.Body != nil:
		return "", false, fmt.Errorf("%w: %q waits for a time and passes its items on, so it takes no body or query", ErrCannotResume, nodeName)
	}
	pending, err = o.tell(ctx, execution.Summary, signal, fmt.Errorf("%w: the wait at %q has just ended by other means", ErrCannotResume, nodeName))
	return nodeName, pending, err
}

func (o *Operator) openWait(ctx context.Context, execution *pb.Record) (*pb.Operation, *journal.State, error) {
	notWaiting := fmt.Errorf("%w: it stands at no Wait node, and its status is %s", ErrCannotResume, execution.Summary.Status.Name())
	if execution.Summary.Status != pb.Status_STATUS_WAITING {
		return nil, nil, notWaiting
	}
	state, err := journal.Load(execution.Journal, nil)
	if err != nil {
		return nil, nil, err
	}
	plan, err := o.Environment.Catalog.Plan(ctx, execution.Summary.VersionId)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrCannotResume, err)
	}
	if wait := engine.OpenWait(plan, state); wait != nil {
		return wait, state, nil
	}
	return nil, nil, notWaiting
}

// asCall returns the item that a call to the resume URL would give.
func (o *Operator) asCall(end WaitEnd, state *journal.State) []item.Item {
	call := item.NewObject(6).Set("headers", item.NewObject(0)).Set("params", item.NewObject(0)).Set("query", end.Query.Clone()).Set("body", item.NewObject(0))
	if end.Body != nil {
		call.Set("body", end.Body)
	}
	call.SetText("webhookUrl", o.Environment.Catalog.PublicURL()+runner.ResumePath+journal.FormatID(state.Link.Id))
	return []item.Item{{JSON: call.SetText("executionMode", "production")}}
}
