// Package errorworkflow turns a failed execution into the run of its error workflow.
package errorworkflow

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// recently is the window in which failures of one cause are counted.
const recently = 10 * time.Minute

func tallyKey(c deadletter.Cause) string {
	sum := sha256.Sum256([]byte(c.WorkflowID + "\x00" + c.Node + "\x00" + c.Code))
	return hex.EncodeToString(sum[:16])
}

// Starter starts error workflows.
type Starter struct {
	Environment *runner.Environment
	Ledger      ledger.Ledger
}

// Task turns a report on FAILURES into the first task of its error workflow.
// The id derives from the failed execution's, so a repeated report runs it once.
func (s Starter) Task(ctx context.Context, report []byte) (*pb.Task, error) {
	var record pb.Record
	if err := pb.DecodeSharing(report, &record); err != nil {
		return nil, err
	}
	failed := record.Summary
	state, err := journal.Outline(record.Journal)
	if err != nil {
		return nil, err
	}
	start, end := state.Start, state.End
	if end == nil {
		return nil, errors.New("the failure report holds no ended execution")
	}
	// A version that no longer compiles is started all the same, so that its execution waits and ends like any other.
	plan, err := s.Environment.Catalog.Plan(ctx, end.HandlerVersionId)
	if plan == nil || !plan.HandlesFailures() {
		return nil, fmt.Errorf("this worker cannot start the error workflow: %w", err)
	}
	count, err := s.Ledger.Tally(ctx, tallyKey(deadletter.CauseOf(failed)), failed.Id, recently)
	if err != nil {
		return nil, err
	}
	draft := s.Environment.Draft(plan, &pb.Start{
		Id: failed.Handler, Mode: journal.ModeError, Queue: journal.ErrorQueue, Manual: start.Manual,
		Handles: failed.Id, HandlerDepth: start.HandlerDepth + 1,
	}, end.At)
	draft.Start().Trace = s.Environment.Tracer.Follow(start, draft.Start())
	draft.Trigger(ctx, plan.Entry(node.OnFailure), []item.Item{{JSON: s.triggerItem(failed, state, count)}}, 0)
	task := draft.Task(nil)
	task.Epoch, task.CatalogRevision = end.HandlerEpoch, record.CatalogRevision
	return task, nil
}

// triggerItem is the Error Trigger's item. Secrets in the error stay masked, since error workflows post it to chat.
func (s Starter) triggerItem(failed *pb.Summary, state *journal.State, count int) *item.Object {
	end := state.End
	var masked *journal.Mask
	cause := masked.DecodeError(end.Error)
	recent := item.NewObject(2).Set("count", item.Number(count)).Set("first", item.Bool(count == 1))
	workflow := item.NewObject(2).SetText("id", failed.WorkflowId).SetText("name", failed.WorkflowName)
	described := fault.Describe(cause, end.At)

	if cause.Code == fault.TriggerFailed {
		described.SetText("name", "WorkflowActivationError").Set("context", item.NewObject(0)).
			Set("cause", item.NewObject(2).SetText("message", cause.Message).Set("stack", described.Get("stack")))
		trigger := item.NewObject(3).Set("error", described).SetText("mode", journal.ModeTrigger).Set("recentFailures", recent)
		return item.NewObject(2).Set("trigger", trigger).Set("workflow", workflow)
	}
	id := journal.FormatID(failed.Id)
	run := item.NewObject(7).SetText("id", id).SetText("url", s.Environment.Catalog.ConsoleURL()+"/workflow/"+failed.WorkflowId+"/executions/"+id)
	if failed.RetryOf != 0 {
		run.SetText("retryOf", journal.FormatID(failed.RetryOf))
	}
	run.Set("error", described).SetText("lastNodeExecuted", end.Node).SetText("mode", failed.Mode).Set("recentFailures", recent)
	if len(failed.Labels) > 0 {
		labels := item.NewObject(len(failed.Labels))
		for _, name := range slices.Sorted(maps.Keys(failed.Labels)) {
			labels.SetText(name, failed.Labels[name])
		}
		run.Set("labels", labels)
	}
	if failed.InDoubt > 0 {
		run.Set("writesInDoubt", item.Number(failed.InDoubt))
	}
	describeUndos(run, state.AllUndos())
	return item.NewObject(2).Set("execution", run).Set("workflow", workflow)
}
