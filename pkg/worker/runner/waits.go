package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// waits is the part of node.Host that pauses a unit.
type waits struct{ ops *operations }

// Wait implements node.Host. The end of the wait is journaled when it is first asked for.
func (w *waits) Wait(wait node.Wait) ([]item.Item, error) {
	o := w.ops
	request, err := o.next(pb.Operation_KIND_WAIT, "wait", node.Read)
	if err != nil {
		return nil, err
	}
	op := request.Recorded
	if op.GetKind() != pb.Operation_KIND_WAIT {
		if engine.IsRecorded(op) { // the slot held something else, which may have to stay
			if err := o.admit(request, request.Decide()); err != nil {
				return nil, err
			}
		}
		op = engine.BeginWait(request.Wanted, wait, time.Now())
		o.record(op)
	}
	if op.State == pb.Operation_STATE_SUCCEEDED {
		if resumed := op.Resumption; resumed != nil {
			o.at.World.Log(strings.TrimSpace(fmt.Sprintf("Resumed by an operator, with the key %q. %s", resumed.By, resumed.Reason)))
		}
		return o.resultItems(op, nil)
	}
	hold, left := engine.HoldForWait(op, time.Now())
	if hold != nil {
		return nil, o.suspend(*hold)
	}
	select {
	case <-time.After(left):
	case <-o.at.Ctx.Done():
		return nil, context.Cause(o.at.Ctx)
	}
	o.recorder.locked(func() {
		o.state.RecordOperation(engine.Succeeded(op, nil))
		if op.ForCall { // its link is spent, and must not end the next wait
			o.state.RecordLink(journal.NextLink(o.state.Link))
			o.recorder.headStale = true
		}
	})
	return nil, nil
}

// WakeURL implements node.Host. Like a resume URL, it leads to the latest replay and stays out of history.
func (w *waits) WakeURL() (url string) {
	o := w.ops
	o.recorder.locked(func() {
		token := o.env.wakeToken(o.state.Link.Id)
		url = fmt.Sprintf("%s%s%d/%s", o.env.Catalog.PublicURL(), ResumePath, o.state.Link.Id, token)
		o.state.RecordSecrets(strings.TrimPrefix(token, wakePrefix))
	})
	return url
}
