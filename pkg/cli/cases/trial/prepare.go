package trial

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// Trial is a case whose names have been found in its folder.
type Trial struct {
	*casefile.Case
	folder     *Folder
	workflowID string
	trigger    string
	// unnamedHosts are the case's own hosts that nothing in its workflows or its data names.
	unnamedHosts []casefile.Name
}

// Prepare fails with a *yamlfile.Mistake if a case names what is not there, or a workflow that cannot run.
// A case that names no workflow has the folder's only one, or else the one in the file of that stem.
func (f *Folder) Prepare(ctx context.Context, c *casefile.Case, stem string) (*Trial, error) {
	t := &Trial{Case: c, folder: f}
	main, err := f.workflowOf(c.Workflow.Text, stem)
	if err != nil {
		return nil, yamlfile.Mistaken(cmp.Or(c.Workflow.Line, c.Line), "%v", err)
	}
	t.workflowID = main.ID
	if err := cmp.Or(t.checkNames(), t.checkCredentials()); err != nil {
		return nil, err
	}
	var problem error
	if err := inVirtualTime(ctx, unbounded, func() { problem = t.checkWorkflows() }); err != nil {
		return nil, err
	}
	return t, problem
}

func (f *Folder) workflowOf(name, stem string) (export, error) {
	if name != "" {
		return f.only(fmt.Sprintf("the workflow %q", name), func(e export) bool {
			return name == e.Name || name == e.ID || name == filepath.Base(e.path)
		})
	}
	near := slices.DeleteFunc(slices.Clone(f.exports), isOutside)
	found, err := f.only("a workflow", func(e export) bool { return len(near) == 1 && !e.outside || stemOf(e.path) == stem })
	if err != nil && len(near) > 0 {
		err = fmt.Errorf("the folder has %d workflows; say which to run, as in workflow: %s", len(near), near[0].Name)
	}
	return found, err
}

// checkWorkflows compiles the workflow and all that it is known to start, chooses the trigger, and looks for the case's names in them.
func (t *Trial) checkWorkflows() error {
	deployed, ids := newDeployment(t), []string{t.workflowID}
	var plans []*engine.Plan
	for i := 0; i < len(ids); i++ {
		plan, err := deployed.Runnable(context.Background(), ids[i])
		if err != nil {
			return yamlfile.Mistaken(cmp.Or(t.Workflow.Line, t.Line), "%v", err)
		}
		if i == 0 {
			if err := t.chooseTrigger(plan); err != nil {
				return err
			}
		}
		plans = append(plans, plan)
		for _, id := range catalog.References(plan) {
			if id != "" && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	anyChild := slices.ContainsFunc(plans, choosesChild)
	for _, e := range t.folder.exports {
		if !anyChild && e.ID != t.folder.Settings.ErrorWorkflow {
			continue
		}
		if plan, err := deployed.Runnable(context.Background(), e.ID); err == nil { // the test run says so if it needs one that is broken
			plans = append(plans, plan)
		}
	}
	return t.checkOwnNames(plans)
}

// choosesChild reports whether a workflow has a sub-workflow that is known only once it runs.
func choosesChild(plan *engine.Plan) bool {
	return slices.ContainsFunc(plan.Nodes, func(n *workflow.Node) bool {
		return nodetype.Is(n, "executeWorkflow") && plan.Compiled(n.Name).Program.Children == nil
	})
}

func (t *Trial) chooseTrigger(plan *engine.Plan) error {
	var names []string
	for _, kind := range []node.Trigger{node.OnWebhook, node.OnSchedule, node.OnParent, node.OnFailure, node.OnManual} {
		for _, trigger := range plan.Triggers(kind) {
			names = append(names, trigger.Name)
		}
	}
	if names == nil {
		return yamlfile.Mistaken(t.Line, "the workflow %q has no trigger", plan.Name)
	}
	wanted := cmp.Or(t.Trigger.Text, names[0])
	at := slices.IndexFunc(names, func(name string) bool { return Place{plan.Name, name}.Is(wanted) })
	if at < 0 {
		return yamlfile.Mistaken(t.Trigger.Line, "the workflow %q has no trigger %q; it has %q", plan.Name, wanted, names)
	}
	t.trigger = names[at]
	trigger, in := plan.Compiled(t.trigger), t.Input
	switch {
	case in.Items != nil:
	case !takesRequests(trigger) && in.Line != 0:
		return yamlfile.Mistaken(in.Line, "%q is no webhook, so its input must be items", t.trigger)
	case takesRequests(trigger) && in.Path == "" && strings.Contains("/"+trigger.Program.Webhook.Path, "/:"):
		return yamlfile.Mistaken(cmp.Or(in.Line, t.Line), "input needs a path that fills in %s", trigger.Program.Webhook.Path)
	}
	return nil
}

// takesRequests is false for a trigger that n8n listens for, whose events are items.
func takesRequests(trigger *engine.Node) bool {
	return trigger.Program.Trigger == node.OnWebhook && !trigger.Program.Delegated
}
