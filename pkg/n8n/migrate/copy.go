package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n"
)

// Outcome is what became of a workflow.
type Outcome string

// The outcomes.
const (
	// Copied is saved in Belay and not published. n8n is as it was.
	Copied Outcome = "copied"
	// Switched is published in Belay and inactive in n8n.
	Switched Outcome = "switched"
	// Kept was published in Belay already, as it is in n8n.
	Kept Outcome = "kept"
	// Outdated is published in Belay in another version than n8n has, and is left as it is.
	Outdated Outcome = "outdated"
	// Failed runs where it ran before.
	Failed Outcome = "failed"
	// Unsettled needs a person: it may run in both places, or in neither.
	Unsettled Outcome = "unsettled"
)

// Mover copies and switches the entries of a survey, and writes each one's outcome into it.
type Mover struct {
	From *n8n.Client
	To   *client.Client
	// N8NCredentials lets a workflow switch although Belay lacks a credential, for n8n to run those nodes.
	N8NCredentials bool
	// Patience is how long it waits for n8n's running executions, and how long it tries to undo a step.
	Patience time.Duration
}

// Copy saves in Belay, unpublished, every entry that can run.
func (m *Mover) Copy(ctx context.Context, entries []*Entry) {
	for _, e := range entries {
		if e.Verdict != CannotRun {
			e.end(m.copy(ctx, e))
		}
	}
}

func (e *Entry) end(outcome Outcome, why error) {
	if e.Outcome, e.Why = outcome, ""; why != nil {
		e.Why = why.Error()
	}
}

var errBothRun = errors.New("it is published in Belay and active in n8n, so both run; turn one off")

func (m *Mover) copy(ctx context.Context, e *Entry) (Outcome, error) {
	// Applying to a published workflow would publish the export, over whatever was deployed since.
	switch present, err := m.To.Workflow(ctx, e.ID); {
	case err != nil && !errors.Is(err, client.ErrNotFound):
		return Failed, fmt.Errorf("asking Belay: %w", err)
	case present.Active && e.Active && e.startsItself():
		return Unsettled, errBothRun
	case present.Active:
		if e.Changes = e.changesFrom(runningVersion(present)); len(e.Changes) > 0 {
			return Outdated, fmt.Errorf("another version stays published in Belay; `belay sync %s` publishes n8n's", e.ID)
		}
		return Kept, nil
	}
	if err := m.apply(ctx, client.ApplyRequest{}, e.export()); err != nil {
		return Failed, fmt.Errorf("saving it in Belay: %w", err)
	}
	return Copied, nil
}

// export is marked inactive, so that only a request that says so publishes it.
func (e *Entry) export() *item.Object {
	export := e.workflow.Source.Clone().Set("active", item.Bool(false))
	if len(e.Forwarded) > 0 {
		export.Set("settings", item.AsObject(export.Get("settings")).Clone().Set(workflow.ForwardSetting, item.Bool(true)))
	}
	return export
}

func (m *Mover) apply(ctx context.Context, request client.ApplyRequest, exports ...*item.Object) error {
	if len(exports) == 0 {
		return nil
	}
	for _, export := range exports {
		request.Workflows = append(request.Workflows, json.RawMessage(item.AppendJSON(nil, export)))
	}
	_, err := m.To.Apply(ctx, request)
	if refusal, ok := errors.AsType[*client.Error](err); ok && len(refusal.Problems) > 0 {
		problem := refusal.Problems[0]
		if refusal.Message = problem.Message; problem.Index >= 0 && problem.Index < len(exports) {
			refusal.Message = fmt.Sprintf("workflow %q: %s", exports[problem.Index].Text("name"), problem.Message)
		}
	}
	return err
}
