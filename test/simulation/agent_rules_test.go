package simulation

import (
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// These number the audit's findings on approvals and on the cap on tokens.
const approvalGuarantee, tokenGuarantee = 20, 21

// turnTokens is what each answer of a model uses.
const turnTokens = 10

// governAgents has tools wait for approval in every other world, and caps a workflow's tokens in every third.
func (w *world) governAgents() {
	if w.asksApproval = w.random.IntN(2) == 0; w.asksApproval {
		w.govern("{name: approve, match: {type: callTool}, approval: " + pick(w.random, "true", "true", "{within: 3s}") + "},")
	}
	if w.random.IntN(3) == 0 {
		w.capped, w.mostTokens = pick(w.random, mainID, mainID, childID), turnTokens*pick(w.random, 1, 2, 5)
		w.govern(fmt.Sprintf("{name: budget, match: {workflow: %s}, tokens: %d},", w.capped, w.mostTokens))
	}
}

// decideAll approves most of the calls that wait, and declines the others.
func (p *process) decideAll() {
	o := p.operator()
	open, _ := o.Stoppable(p.ctx, history.Filter{Statuses: []pb.Status{pb.Status_STATUS_RUNNING, pb.Status_STATUS_WAITING}})
	for _, execution := range open {
		questions, _ := o.Questions(p.ctx, execution.Id)
		for _, question := range questions {
			p.decide(o, question)
		}
	}
}

func (p *process) decide(o *operator.Operator, question operator.Question) {
	arguments, _ := item.Parse(string(question.Call.Approval.Arguments))
	ticket, approves := item.Text(item.At(arguments, "ticket")), false
	err := p.look("deciding", func(w *world) error {
		if approves = w.random.IntN(4) > 0; approves {
			w.approved[ticket] = true
		} else {
			w.declined[ticket] = true
		}
		return nil
	})
	if err != nil {
		return
	}
	pending, err := o.Decide(p.ctx, question, operator.Decision{Approves: approves, By: p.name})
	if approves {
		p.did("approve", question.Execution.Id, err)
		return
	}
	if err == nil && !pending {
		p.world.locked(func() { p.world.refused[ticket] = true })
	}
	p.did("decline", question.Execution.Id, err)
}

// auditApproved checks that a tool's request has an operator's word behind it.
func (w *world) auditApproved(key string, sent request) {
	switch {
	case !w.asksApproval || sent.ticket == "":
	case !w.approved[sent.ticket]:
		w.breaks(approvalGuarantee, "%s was sent, and nobody had approved the call %s", key, sent.ticket)
	case w.refused[sent.ticket] && !w.wiped:
		w.breaks(approvalGuarantee, "%s was sent, and an operator was told that the call %s was declined", key, sent.ticket)
	default:
		w.seen["approved call"]++
	}
}

// auditRefusal judges what a model is told of a call that failed.
func (w *world) auditRefusal(result chat.Message) {
	w.auditUncaught(result.Text)
	switch {
	case strings.Contains(result.Text, "an operator declined") && !w.declined[result.CallID]:
		w.breaks(approvalGuarantee, "a model was told that the call %s was declined, and nobody had done that", result.CallID)
	case strings.Contains(result.Text, "an operator declined"):
		w.seen["told of a decline"]++
	case strings.Contains(result.Text, "no operator approved"):
		w.seen["told of an expiry"]++
	default:
		return
	}
	for key, log := range w.keys {
		if log.ticket == result.CallID && !w.wiped {
			w.breaks(approvalGuarantee, "a model was told that the call %s did not run, and it had sent %s", result.CallID, key)
		}
	}
}

// noteTurn counts the tokens of a turn's answer, and checks that no turn begins past the cap.
func (w *world) noteTurn(start *pb.Start, op *pb.Operation) {
	key, turn := journal.KeyOf(start.Root, op), askedTurn{start.Id, string(op.Hash)}
	wasAsked := w.asking[key] == turn // or else the slot has gone back to an earlier answer
	delete(w.asking, key)
	switch op.State {
	case pb.Operation_STATE_SUCCEEDED:
		if wasAsked {
			w.spent[start.Id] += turnTokens
			w.answered[key] = answeredTurn{start.Id, w.prompts[key]}
		}
	case pb.Operation_STATE_SENDING:
		w.asking[key] = turn
		// An item that runs beside this one may have had its answer since this turn was let through.
		batchSize, _ := item.At(w.plans[start.VersionId].Node(op.Slot.Node).Parameters, "options", "batching", "batchSize").(item.Number)
		before := w.spent[start.Id] - (int(batchSize)-1)*turnTokens
		isUndoing := w.unwinding[start.Id] || start.ServesUndo
		if start.WorkflowId == w.capped && before >= w.mostTokens && !w.wiped && !isUndoing {
			w.breaks(tokenGuarantee, "execution %d began a turn after %d tokens, with a cap of %d", start.Id, w.spent[start.Id], w.mostTokens)
		}
	default:
	}
}

func (w *world) auditTokenLimit(summary *pb.Summary, state *journal.State) {
	stoppedAtCap := summary.ErrorCode == string(fault.TokenLimit) && summary.WorkflowId == w.capped && !state.Start.Replay.GetUndo()
	if stoppedAtCap && w.spent[summary.Id] < w.mostTokens && !w.wiped {
		w.breaks(tokenGuarantee, "execution %d failed at a cap of %d tokens, and had used %d", summary.Id, w.mostTokens, w.spent[summary.Id])
	}
}

// auditUncaught looks at a failure that the work has gone on from.
func (w *world) auditUncaught(failure string) {
	if strings.Contains(failure, "tokens, and rule") {
		w.breaks(tokenGuarantee, "the cap on tokens was caught: %s", failure)
	}
}
