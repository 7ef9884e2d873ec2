// Package migrate moves workflows from an n8n to Belay, in three steps: a survey
// that only reads, a copy that publishes nothing, and a switch for each workflow.
// After that, a sync brings over each edit that is made in n8n.
package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/n8n/lint"
	"github.com/belay-engine/belay/pkg/node"
)

// Verdict is how a workflow would run on Belay.
type Verdict string

// The verdicts.
const (
	Native    Verdict = "native"
	Delegated Verdict = "delegated"
	CannotRun Verdict = "cannot run"
)

// Entry is one workflow of a survey.
type Entry struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Active is how the survey found it in n8n.
	Active bool `json:"active"`
	// Selected is false for a workflow that is here only because a selected one refers to it.
	Selected bool    `json:"selected"`
	Verdict  Verdict `json:"verdict"`
	// Delegated names the nodes that n8n would run, and Forwarded the triggers that would stay there.
	Delegated []string `json:"delegated,omitempty"`
	Forwarded []string `json:"forwarded,omitempty"`
	// Problems is why it cannot run.
	Problems    []string       `json:"problems,omitempty"`
	Differences []Difference   `json:"differences,omitempty"`
	Findings    []lint.Finding `json:"findings,omitempty"`
	// Outcome and Why are set by a Mover.
	Outcome Outcome `json:"outcome,omitempty"`
	Why     string  `json:"why,omitempty"`
	// Changes lead from the version that Belay ran to n8n's. Warning is set if both sides run the workflow.
	Changes []Change `json:"changes,omitempty"`
	Warning string   `json:"warning,omitempty"`
	// Saved is true if a sync has sent it to Belay.
	Saved bool `json:"-"`

	original n8n.Workflow
	// workflow is nil if it cannot be read, and plan if it cannot be compiled.
	workflow *workflow.Workflow
	plan     *engine.Plan
	// needs are the workflows that it refers to, and neededBy the reverse.
	needs, neededBy []*Entry
	// calls and callers are the same as n8n sees them.
	calls, callers []call
	// waiting counts its executions that wait in n8n.
	waiting int
}

// instance is an n8n as it was read.
type instance struct {
	// all has every workflow, and entries those that are selected or that these refer to.
	all, entries   []*Entry
	byID           map[string]*Entry
	inN8n, inBelay Credentials
}

func readInstance(ctx context.Context, from *n8n.Client, specs []node.Spec, selection Selection, inBelay Credentials) (*instance, error) {
	originals, err := selection.Read(ctx, from)
	if err != nil {
		return nil, err
	}
	in := &instance{byID: map[string]*Entry{}, inN8n: heldByN8n(ctx, from), inBelay: inBelay}
	types := engine.NewTypes(append(slices.Clip(specs), delegate.Offline()))
	var selected []*Entry
	for _, original := range originals {
		e := &Entry{ID: original.ID, Name: original.Name, Active: original.Active, Selected: selection.Picks(original), original: original}
		e.assess(types)
		in.byID[e.ID], in.all = e, append(in.all, e)
		if e.Selected {
			selected = append(selected, e)
		}
	}
	for _, e := range in.all {
		e.link(in.byID)
		e.linkCalls(in.byID)
	}
	in.entries = reachable(selected)
	spreadProblems(in.entries)
	return in, nil
}

// Survey says how the selected workflows, and those that they refer to, would run on a Belay that holds some credentials. It changes nothing.
func Survey(ctx context.Context, from *n8n.Client, specs []node.Spec, selection Selection, held Credentials) ([]*Entry, error) {
	in, err := readInstance(ctx, from, specs, selection, held)
	if err != nil {
		return nil, err
	}
	for execution, err := range from.Executions(ctx, "", "waiting") {
		if err != nil {
			return nil, fmt.Errorf("listing the executions that wait in n8n: %w", err)
		}
		if e := in.byID[execution.WorkflowID]; e != nil {
			e.waiting++
		}
	}
	after := outlookOf(in.entries, held)
	for _, e := range in.entries {
		e.noteDifferences(in, after)
	}
	addFindings(in.entries)
	return append([]*Entry{}, in.entries...), nil
}

// live is the workflow as n8n's triggers run it, which is not the draft in the editor.
func live(w n8n.Workflow) *item.Object {
	source := w.Source.Clone()
	if version := item.AsObject(source.Get("activeVersion")); version.Has("nodes") {
		source.Set("nodes", version.Get("nodes")).Set("connections", version.Get("connections"))
	}
	source.Delete("activeVersion")
	return source
}

func (e *Entry) assess(types engine.Types) {
	var err error
	if e.workflow, err = workflow.FromValue(live(e.original)); err == nil {
		e.plan, err = types.Compile(e.workflow, "")
	}
	if err != nil {
		e.refuse("%v", err)
		return
	}
	e.Verdict = Native
	for _, name := range e.plan.Delegated() {
		if n := e.plan.Compiled(name); n.Program.Trigger != node.NoTrigger {
			e.Verdict, e.Forwarded = Delegated, append(e.Forwarded, name)
		} else if delegate.IsCalled(e.plan, n) {
			e.Verdict, e.Delegated = Delegated, append(e.Delegated, name)
		}
	}
}

func (e *Entry) refuse(format string, args ...any) {
	e.Verdict, e.Problems = CannotRun, append(e.Problems, fmt.Sprintf(format, args...))
}

// nodes returns the enabled nodes, or none if the workflow cannot be compiled.
func (e *Entry) nodes() (enabled []*engine.Node) {
	if e.plan == nil {
		return nil
	}
	for _, n := range e.plan.Nodes {
		if compiled := e.plan.Compiled(n.Name); compiled.Node == n && !n.Disabled {
			enabled = append(enabled, compiled)
		}
	}
	return enabled
}

func (e *Entry) link(byID map[string]*Entry) {
	if e.workflow == nil {
		return
	}
	ids := []string{e.workflow.Settings.ErrorWorkflow}
	for _, n := range e.nodes() {
		ids = append(ids, n.Program.Children...)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		switch other := byID[id]; {
		case id == "" || other == e:
		case other == nil:
			e.refuse("it refers to workflow %q, which n8n does not list", id)
		default:
			e.needs, other.neededBy = append(e.needs, other), append(other.neededBy, e)
		}
	}
}

// reachable returns entries, and then all that they need.
func reachable(entries []*Entry) []*Entry {
	found, seen := slices.Clone(entries), map[*Entry]bool{}
	for _, e := range entries {
		seen[e] = true
	}
	for i := 0; i < len(found); i++ {
		for _, needed := range found[i].needs {
			if !seen[needed] {
				found, seen[needed] = append(found, needed), true
			}
		}
	}
	return found
}

// spreadProblems refuses every workflow that needs one which cannot run, at any remove.
func spreadProblems(entries []*Entry) {
	broken := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e.Verdict != CannotRun })
	for i := 0; i < len(broken); i++ {
		for _, caller := range broken[i].neededBy {
			if caller.Verdict != CannotRun {
				broken = append(broken, caller)
			}
			caller.refuse("it refers to workflow %q, which cannot run", broken[i].Name)
		}
	}
}

func addFindings(entries []*Entry) {
	readable := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e.workflow == nil })
	workflows := make([]*workflow.Workflow, len(readable))
	for i, e := range readable {
		workflows[i] = e.workflow
	}
	for _, finding := range lint.Check(workflows, lint.Options{Complete: true}) {
		e := readable[finding.Index]
		e.Findings = append(e.Findings, finding)
	}
}

// startsItself is false for sub-workflows and error workflows, which run wherever their callers do.
func (e *Entry) startsItself() bool {
	return e.plan != nil && e.plan.Entry(node.OnWebhook, node.OnSchedule) != nil
}

// isToSwitch reports whether a switch would move its triggers.
func (e *Entry) isToSwitch() bool {
	return e.Selected && e.Active && e.Verdict != CannotRun && e.startsItself()
}
