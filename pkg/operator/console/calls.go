package console

import (
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	callsShown     = 25
	approvalsShown = 20
)

// callList is a page of turns and tools' calls.
type callList struct {
	Rows  []shownCall
	Shown window
}

type shownCall struct {
	client.SubCall
	// Number is its place in the list.
	Number int
	// Earlier is true if an execution before this replay made it.
	Earlier bool
	Gist    string
	Cause   *shownCause
}

// callsOf returns all the calls, or those of one sub-node. It gives nil for none.
// The list opens on the first call for the item in focus, or for a sub-node on the first that failed.
func callsOf(r *http.Request, parameter string, s *journal.State, subNode string, focus place) *callList {
	calls := slices.DeleteFunc(view.Calls(s), func(call client.SubCall) bool { return subNode != "" && call.SubNode != subNode })
	if len(calls) == 0 {
		return nil
	}
	notable := slices.IndexFunc(calls, func(call client.SubCall) bool {
		if subNode != "" {
			return call.Error != nil
		}
		return call.Node == focus.Node && call.Run == focus.Run && call.Item == focus.Item
	})
	list := &callList{Shown: windowAround(r, parameter, callsShown, len(calls), notable)}
	for i, call := range calls[list.Shown.Start:list.Shown.End] {
		row := shownCall{SubCall: call, Number: list.Shown.Start + i, Earlier: call.ExecutionID != client.ID(s.Start.Id), Gist: view.Gist(call, call.Output)}
		switch {
		case call.Error != nil:
			row.Cause = causeOf(&fault.Error{Code: fault.Code(call.Error.Code), Message: call.Error.Message, Description: call.Error.Description})
			row.Gist = row.Cause.Line
		case call.Kind == client.MemoryCall:
			row.Gist = "Keeps the exchange"
		}
		list.Rows = append(list.Rows, row)
	}
	return list
}

// indented lays JSON out for a page.
func indented(value []byte) string {
	parsed, err := item.Parse(string(value))
	if err != nil {
		return string(value)
	}
	return laidOut(parsed)
}

// subNodeUse is how a sub-node's calls have gone.
type subNodeUse struct{ calls, failed, stopped, handled, waiting, asking int }

// stateOfOperation is for one that has failed.
func stateOfOperation(op *pb.Operation) state { return stateOfFailure(fault.Code(op.Error.GetCode())) }

// markSubNodes goes by operations, as history leaves some calls out and has none that is under way.
func (d drawing) markSubNodes(s *journal.State) {
	uses, inN8n := map[string]subNodeUse{}, map[string]bool{}
	for _, op := range s.Operations() {
		if op.Delegated {
			path := append([]string{op.Slot.Node}, journal.SlotOf(op.Slot).SubNodes()...)
			inN8n[path[len(path)-1]] = true
		}
		if op.Kind != pb.Operation_KIND_SUB_NODE {
			continue
		}
		use := uses[op.SubNode]
		switch use.calls++; {
		case s.AwaitsApproval(journal.SlotOf(op.Slot)):
			use.asking++
		case op.State == pb.Operation_STATE_WAITING:
			use.waiting++
		case op.Handled:
			use.handled++
		case op.State == pb.Operation_STATE_FAILED && stateOfOperation(op).Class == "canceled":
			use.stopped++
		case op.State == pb.Operation_STATE_FAILED:
			use.failed++
		}
		uses[op.SubNode] = use
	}
	for _, drawn := range d.Nodes {
		if use, called := uses[drawn.Name]; called && len(drawn.Serves) > 0 { // the OpenAI node is its own model, and goes by its runs
			drawn.state, drawn.Calls = use.state(s.End != nil), use.calls
		}
	}
	for _, drawn := range d.Nodes {
		if drawn.Runs+drawn.Calls > 0 {
			d.markUnrecorded(drawn, drawn.Delegated || inN8n[drawn.Name])
		}
	}
}

func (u subNodeUse) state(ended bool) state {
	switch {
	case u.asking > 0:
		return state{"open", "Awaits approval"}
	case u.failed > 0:
		return state{"error", "Failed"}
	case u.stopped > 0:
		return state{"canceled", "Stopped"}
	case u.waiting > 0 && ended:
		return state{"canceled", "Cut short"}
	case u.waiting > 0:
		return state{"open", "Under way"}
	}
	return stateOfHandled(u.handled)
}

// markUnrecorded marks those sub-nodes of a node that has run, of which the journal cannot tell: a parser, and all that n8n runs.
func (d drawing) markUnrecorded(served *drawnNode, inN8n bool) {
	mark := func(attached workflow.Attachment, word string) {
		if drawn := d.byName[attached.Node.Name]; drawn != nil && drawn.Class == "idle" && !drawn.Disabled {
			drawn.state = state{"plain", word}
		}
	}
	if inN8n {
		for _, attached := range served.AllAttachments() {
			mark(attached, "Left to n8n with "+served.Name)
		}
	}
	for _, attached := range served.Attachments {
		if node.Role(attached.Kind) == node.AsParser {
			mark(attached, "Part of "+served.Name)
		}
	}
}

// approvalList is a page of the calls that wait for an operator. Older is the cursor of the next.
type approvalList struct {
	Rows  []client.Approval
	Older string
}

func (c *console) approvals(r *http.Request) (page, error) {
	found, err := askPage[client.Approval](c, r, "/approvals", approvalsShown, r.URL.Query().Get("after"))
	list := approvalList{Rows: found.Data}
	if found.NextCursor != nil {
		list.Older = *found.NextCursor
	}
	return page{template: "approvals", Section: "approvals", Title: "Approvals", Live: true, Data: list}, err
}

// question is a call that waits, for the template of that name.
type question struct {
	client.Approval
	CanOperate bool
}

// Question prepares a call that waits.
func (p page) Question(approval client.Approval) question { return question{approval, p.CanOperate()} }
