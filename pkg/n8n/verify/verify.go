// Package verify runs n8n's past executions again on Belay's engine and nodes, and compares the items.
//
// Nodes reach the outside world only through node.Host, and this package's
// host refuses everything. What n8n recorded stands in for a node that asks,
// and for one whose items differ, so every node sees the input that it had in n8n.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// Verdict is how an execution on Belay compares with n8n's.
type Verdict string

// The verdicts. Same leaves out what was set apart, and needs a node whose items agreed. Without one it is Inconclusive.
const (
	Same         Verdict = "same"
	Differs      Verdict = "differs"
	CannotRun    Verdict = "cannot run"
	Skipped      Verdict = "skipped"
	Inconclusive Verdict = "inconclusive"
)

// Report is the outcome for one execution.
type Report struct {
	ExecutionID string  `json:"executionId"`
	WorkflowID  string  `json:"workflowId"`
	Workflow    string  `json:"workflow"`
	Verdict     Verdict `json:"verdict"`
	// Why explains CannotRun, Skipped and Inconclusive.
	Why string `json:"why,omitempty"`
	// Compared counts the node runs that Belay made, and StoodIn those taken from the record.
	Compared int `json:"compared"`
	StoodIn  int `json:"stoodIn"`
	// Difference is the first that nothing explains.
	Difference *Difference `json:"difference,omitempty"`
	// SetApart holds, for each node before that, its first difference that has an explanation.
	SetApart []Difference `json:"setApart,omitempty"`
}

// Difference is one place where Belay and n8n part.
type Difference struct {
	Node string `json:"node"`
	// Run counts the node's runs from 0.
	Run   int    `json:"run"`
	Place string `json:"place"`
	N8N   string `json:"n8n"`
	Belay string `json:"belay"`
	// DependsOn names what the node read that the record does not hold.
	DependsOn []string `json:"dependsOn,omitempty"`
}

// Verifier runs executions again.
type Verifier struct {
	types  engine.Types
	zone   *time.Location
	limits policy.Limits
}

// New returns a verifier. The zone is n8n's, for workflows that set none.
func New(specs []node.Spec, zone *time.Location, limits policy.Limits) *Verifier {
	return &Verifier{engine.NewTypes(append(slices.Clip(specs), delegate.Offline())), zone, limits}
}

// Verify takes an execution with its data, and runs the workflow as it was then. It fails only if ctx ends.
func (v *Verifier) Verify(ctx context.Context, past n8n.Execution) (Report, error) {
	report := Report{ExecutionID: past.ID, WorkflowID: past.WorkflowID, Workflow: item.Text(item.At(past.Source, "workflowData", "name"))}
	record, err := readRecord(past)
	if err != nil {
		report.Verdict, report.Why = Skipped, err.Error()
		return report, nil
	}
	plan, err := v.types.Compile(record.workflow, "")
	if err != nil {
		report.Verdict, report.Why = CannotRun, err.Error()
		return report, nil
	}
	r := &rerun{report: &report, plan: plan, record: record, customData: item.NewObject(0), staticData: item.NewObject(0)}
	r.scope = expr.Execution{
		ID: past.ID, Manual: past.Mode == "manual", Workflow: plan.Workflow, Timezone: cmp.Or(plan.Settings.Timezone, v.zone),
		Runs: &journal.Runs{}, Limits: &v.limits, Vars: item.NewObject(0), Env: item.NewObject(0), Session: &expr.Session{},
	}
	report.Difference, err = r.follow(ctx)
	switch {
	case report.Difference != nil:
		report.Verdict = Differs
	case r.agreed:
		report.Verdict = Same
	default:
		report.Verdict, report.Why = Inconclusive, "every node was stood in for or set apart, so no items were found to agree"
	}
	return report, err
}

// rerun is one execution being run again.
type rerun struct {
	report                 *Report
	plan                   *engine.Plan
	record                 *record
	scope                  expr.Execution
	staticData, customData *item.Object
	// agreed is true once a node that Belay ran has given what it gave in n8n.
	agreed bool
}

// follow lets the engine choose each step, and holds it against n8n's.
func (r *rerun) follow(ctx context.Context) (*Difference, error) {
	runs := r.scope.Runs
	agenda, err := engine.NewAgenda(r.plan, &journal.State{Start: &pb.Start{}, Runs: runs})
	if err != nil {
		return nil, err
	}
	// A trigger's items come from outside.
	runs.Add(r.record.runs[0].asRun(nil, runs))
	r.report.StoodIn++
	for _, past := range r.record.runs[1:] {
		step := agenda.Next()
		if step == nil || step.Node.Name != past.node {
			return r.outOfOrder(past.node, step), nil
		}
		difference := r.take(ctx, step, past)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if difference != nil {
			return difference, nil
		}
	}
	if step := agenda.Next(); step != nil && r.record.succeeded {
		return r.outOfOrder("", step), nil
	}
	return nil, nil
}

func (r *rerun) outOfOrder(expected string, step *engine.Step) *Difference {
	runs := r.scope.Runs
	d := &Difference{Node: expected, Place: fmt.Sprintf("the node that runs after %q", runs.Last().Node), N8N: nothing, Belay: nothing}
	if expected != "" {
		d.N8N = fmt.Sprintf("%q", expected)
	}
	if step != nil {
		d.Node, d.Belay = cmp.Or(expected, step.Node.Name), fmt.Sprintf("%q", step.Node.Name)
	}
	d.Run = len(runs.Of(d.Node))
	return d
}

// take adds a step's run, and returns its difference unless that is set apart.
func (r *rerun) take(ctx context.Context, step *engine.Step, past recordedRun) *Difference {
	runs := r.scope.Runs
	theirs := past.asRun(step.Sources, runs)
	var ours *journal.Run
	w := &world{rerun: r, now: past.started}
	if !step.Node.Program.Delegated && !r.record.pinned.Has(past.node) {
		ours = w.run(ctx, step)
	}
	if ours == nil {
		r.report.StoodIn++
		runs.Add(theirs)
		return nil
	}
	r.report.Compared++
	d := compareRuns(theirs, ours)
	if d == nil {
		r.agreed = r.agreed || !step.Node.Disabled
		runs.Add(ours) // it holds the content of its files, which the record may lack
		return nil
	}
	d.Node, d.Run, d.DependsOn = past.node, len(runs.Of(past.node)), w.read
	if ours.Handled > 0 && compareRuns(withoutErrorTexts(theirs), withoutErrorTexts(ours)) == nil {
		d.DependsOn = []string{errorWording}
	}
	if d.DependsOn == nil {
		return d
	}
	if !slices.ContainsFunc(r.report.SetApart, func(earlier Difference) bool { return earlier.Node == d.Node }) {
		r.report.SetApart = append(r.report.SetApart, *d)
	}
	theirs.Note = ours.Note
	runs.Add(theirs)
	return nil
}
