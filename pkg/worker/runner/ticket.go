package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	// noKey is the one key of all the items that lack what a rule reads. One that was read starts with a space.
	noKey      = "(no key)"
	eventNoKey = "no_key"
	// shownKeyBytes bounds what operators are shown of a key.
	shownKeyBytes = 200
)

// Bound returns what bounds a workflow's executions now, or nil.
func (e *Environment) Bound(plan *engine.Plan) *policy.Executions {
	return e.inForce().File.Executions(plan.ID, plan.Name).Executions
}

// Overlap returns the rule that says what a schedule's ticks do while an earlier one's execution is open.
func (e *Environment) Overlap(plan *engine.Plan, schedule *engine.Node) policy.Rule {
	return e.rulesAt(plan, schedule).Overlap()
}

// takeTicket puts the execution's lines in its start. It returns nil if no rule makes it wait.
func (d Draft) takeTicket() *pb.Ticket {
	r := d.runner
	file, start, runs := r.env.inForce().File, r.State.Start, r.State.Runs.All()
	if !file.Orders() || !engine.MayWaitInLine(start) || runs[0].Error != nil {
		return nil
	}
	ticket := &pb.Ticket{Awaited: start.Parent.GetSlot() != nil, Deadline: start.Deadline}
	stand := func(line *pb.Line, what string) {
		line.Name, line.Execution = r.env.Keyring.Sign(fmt.Sprintf("line %q %s", start.WorkflowId, what)), start.Id
		if !engine.RunsInPlaceAbove(start, line) {
			ticket.Lines = append(ticket.Lines, line)
		}
	}
	if rule := file.Executions(r.Plan.ID, r.Plan.Name); rule.Executions != nil {
		var key string
		if rule.Executions.Key != nil {
			key = d.orderKey(rule, runs[0])
			ticket.SealedKey = r.env.Keyring.Seal(shownKey(r.State.Mask, key))
		}
		stand(&pb.Line{Rule: rule.Name, Concurrency: uint32(rule.Executions.Concurrency)}, "key"+key)
	}
	if trigger := r.Plan.Compiled(runs[0].Node); trigger != nil && trigger.Program.Trigger == node.OnSchedule {
		if rule := r.env.Overlap(r.Plan, trigger); rule.Overlap.KeepsApart() {
			stand(&pb.Line{Rule: rule.Name, Concurrency: 1, OfSchedule: true}, "schedule "+trigger.Name)
		}
	}
	if start.Lines = ticket.Lines; ticket.Lines == nil {
		return nil
	}
	for _, above := range start.LinesAbove {
		ticket.AwaitedBy = append(ticket.AwaitedBy, above.Execution)
	}
	ticket.Summary = r.State.Summary(r.Plan.Name)
	ticket.Summary.Status = pb.Status_STATUS_NEW
	return ticket
}

// orderKey reads a rule's key from the trigger's first item.
func (d Draft) orderKey(rule policy.Rule, triggered *journal.Run) string {
	r := d.runner
	// A replay's version may have lost the trigger, and an expression needs only some node to stand on.
	at := r.Plan.Compiled(triggered.Node)
	if at == nil {
		at = r.Plan.Compiled(r.Plan.Nodes[0].Name)
	}
	defer r.session.Close()
	t := d.newTry(context.Background(), at)
	t.Inputs = [][]item.Item{slices.Concat(triggered.Outputs...)}
	key, err := r.env.Policies.readKey(rule.Executions.Key, &t.Scope)
	if err != nil {
		r.env.Metrics.Governed(rule.Name, eventNoKey)
		return noKey
	}
	return key
}

func shownKey(mask *journal.Mask, key string) []byte {
	shown := strings.TrimSpace(mask.Hide(key))
	return []byte(strings.ToValidUTF8(shown[:min(len(shown), shownKeyBytes)], ""))
}
