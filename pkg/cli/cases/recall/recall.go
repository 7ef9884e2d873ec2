// Package recall writes a case from what a server has recorded of an execution.
package recall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/variable"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
)

// mostExecutions bounds the sub-workflows and error workflows that are read for one case.
const mostExecutions = 500

// record is an execution with its data, and the version that it ran.
type record struct {
	client.Details
	plan          *engine.Plan
	errorWorkflow client.ID
}

// writer gathers one case.
type writer struct {
	server *client.Client
	types  engine.Types
	// answers holds each node's, in the order of its calls. Nodes lists them as they first called.
	answers map[string][]answer
	nodes   []string
	resumes item.Array
	plans   []*engine.Plan
	notes   []string
	// unknownTools are the names that models made up in the node run at hand.
	unknownTools []string
	// replaced holds the names of the fields whose values were taken for secrets, and secrets those values.
	replaced, secrets map[string]bool
}

// Case returns a file with one case, from the dead letter of that id or else from the execution.
func Case(ctx context.Context, server *client.Client, nodes []node.Spec, id client.ID) ([]byte, error) {
	w := &writer{
		server: server, types: engine.NewTypes(append(slices.Clip(nodes), delegate.Offline())),
		answers: map[string][]answer{}, replaced: map[string]bool{}, secrets: map[string]bool{},
	}
	name, expect, own, err := w.fetchOwn(ctx, id)
	if err != nil {
		return nil, err
	}
	trigger, first := own.firstRun()
	if first == nil || first.Data == nil {
		return nil, fmt.Errorf("%s has no input to make a case of: its trigger gave none", name)
	}
	input := w.input(own.plan, trigger, first)
	if err := w.gather(ctx, own); err != nil {
		return nil, err
	}
	vars, err := w.variables(ctx)
	if err != nil {
		return nil, err
	}
	data := item.NewObject(4)
	setUnlessEmpty(data, "vars", vars)
	data.Set("input", input)
	setUnlessEmpty(data, "answers", w.scripts())
	if w.resumes != nil {
		data.Set("resume", w.resumes)
	}
	c := item.NewObject(9).SetText("name", name).SetText("workflow", own.plan.Name).SetText("trigger", trigger.Name).
		SetText("now", time.UnixMilli(first.StartTime).UTC().Format(time.RFC3339Nano))
	for key, value := range w.withoutCopies(data).All() {
		c.Set(key, value)
	}
	if len(w.replaced) > 0 {
		w.note("These were taken for secrets, and now hold %s: %q.", casefile.MadeUpSecret, slices.Sorted(maps.Keys(w.replaced)))
	}
	heading := "Written from " + name + ". It holds that execution's data, so read it before you commit it."
	return casefile.Write(append([]string{heading}, w.notes...), c.Set("expect", expect))
}

func setUnlessEmpty(to *item.Object, key string, value *item.Object) {
	if value.Len() > 0 {
		to.Set(key, value)
	}
}

func (w *writer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(w.notes, note) {
		w.notes = append(w.notes, note)
	}
}

// fetchOwn returns the case's name and expectations with its record. A letter has the latest replay, and data that history may not keep.
func (w *writer) fetchOwn(ctx context.Context, id client.ID) (name string, expect *item.Object, own *record, err error) {
	letter, err := w.server.DeadLetter(ctx, id)
	if err == nil {
		own, err = w.open(letter.Details, letter.HandlerID)
		return "dead letter " + id.String(), w.expectation(letter.Status, letter.Node, letter.Code).Set("deadLetter", item.Bool(true)), own, err
	}
	if !errors.Is(err, client.ErrNotFound) {
		return "", nil, nil, err
	}
	execution, err := w.server.Execution(ctx, id)
	if err != nil {
		return "", nil, nil, err
	}
	if execution.Details == nil {
		return "", nil, nil, fmt.Errorf("the data of execution %s is not kept, as its workflow's settings say", id)
	}
	own, err = w.open(*execution.Details, execution.HandlerID)
	return "execution " + id.String(), w.expectation(execution.Status, execution.Node, execution.Code), own, err
}

func (w *writer) expectation(status client.Status, node, code string) *item.Object {
	expect := item.NewObject(3)
	switch status {
	case client.Success:
		return expect.SetText("outcome", "success")
	case client.Failed:
		return expect.SetText("outcome", "error").Set("error", item.NewObject(2).SetText("node", node).SetText("code", code))
	}
	w.note("The execution is %s, and a test runs on to the end. Add the answers and the outcome for the rest.", status)
	return expect
}

func (w *writer) open(details client.Details, errorWorkflow client.ID) (*record, error) {
	if details.WorkflowData == nil {
		return nil, errors.New("it has no data to make a case of, since no workflow ran")
	}
	definition, err := workflow.Read(details.WorkflowData)
	if err != nil {
		return nil, err
	}
	plan, err := w.types.Compile(definition, "")
	if err != nil {
		return nil, fmt.Errorf("the workflow %q cannot run here: %w", definition.Name, err)
	}
	return &record{details, plan, errorWorkflow}, nil
}

// ran is one run of a node.
type ran struct {
	*client.NodeRun
	node  *engine.Node
	index int
}

// runs lists them in the order in which they were made. A replay's version may lack a node that ran.
func (r *record) runs() (runs []ran) {
	for name, ofNode := range r.Data.ResultData.RunData {
		for i := 0; i < len(ofNode) && r.plan.Compiled(name) != nil; i++ {
			runs = append(runs, ran{NodeRun: &ofNode[i], node: r.plan.Compiled(name), index: i})
		}
	}
	slices.SortFunc(runs, func(a, b ran) int { return cmp.Compare(a.ExecutionIndex, b.ExecutionIndex) })
	return runs
}

func (r *record) firstRun() (*engine.Node, *client.NodeRun) {
	if runs := r.runs(); len(runs) > 0 && runs[0].ExecutionIndex == 0 {
		return runs[0].node, runs[0].NodeRun
	}
	return nil, nil
}

// gather takes the answers and the resumes of an execution, and of those that it led to.
func (w *writer) gather(ctx context.Context, r *record) error {
	w.plans = append(w.plans, r.plan)
	tries := r.triesByPlace()
	prefix := ""
	if r.plan.ID != w.plans[0].ID {
		prefix = r.plan.Name + "/"
	}
	for _, run := range r.runs() {
		name := prefix + run.node.Name
		w.addSubCalls(prefix, r, run, tries)
		w.addAnswers(name, r, run, tries)
		w.addResume(name, r.plan, run)
		for _, child := range run.SubExecutions {
			if err := w.follow(ctx, child); err != nil {
				return err
			}
		}
	}
	if r.errorWorkflow == 0 {
		return nil
	}
	return w.follow(ctx, r.errorWorkflow)
}

func (w *writer) follow(ctx context.Context, id client.ID) error {
	if len(w.plans) >= mostExecutions {
		w.note("It started more than %d executions. The answers of the rest are left out.", mostExecutions)
		return nil
	}
	execution, err := w.server.Execution(ctx, id)
	if errors.Is(err, client.ErrNotFound) || err == nil && execution.Details == nil {
		w.note("The data of an execution that it started is not kept, so the answers for that are missing.")
		return nil
	}
	if err != nil {
		return err
	}
	r, err := w.open(*execution.Details, execution.HandlerID)
	if err != nil {
		return err
	}
	return w.gather(ctx, r)
}

// variables returns the present values of those that the workflows or the policies read.
func (w *writer) variables(ctx context.Context) (*item.Object, error) {
	var readers []*engine.Node
	for _, plan := range w.plans {
		for _, n := range plan.Nodes {
			if compiled := plan.Compiled(n.Name); compiled.ReadsVariables() {
				readers = append(readers, compiled)
			}
		}
	}
	policies, err := w.server.Policies(ctx)
	if err != nil && !errors.Is(err, client.ErrForbidden) {
		return nil, err
	}
	ofRules := variable.NamedIn(policies.Source)
	if readers == nil && ofRules == nil {
		return nil, nil
	}
	present, read := item.NewObject(0), item.NewObject(0)
	for v, err := range w.server.Variables(ctx) {
		if errors.Is(err, client.ErrForbidden) {
			w.note("The workflow reads $vars, which this API key may not list. Add them under vars.")
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		present.SetText(v.Key, v.Value)
		if slices.Contains(ofRules, v.Key) {
			read.Set(v.Key, w.withoutSecrets(v.Key, item.String(v.Value)))
		}
	}
	for _, reader := range readers {
		for name, value := range reader.VariablesRead(present).All() {
			read.Set(name, w.withoutSecrets(name, value))
		}
	}
	return read, nil
}
