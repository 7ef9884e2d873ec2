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
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// Trial is a case whose names have been found in its folder.
type Trial struct {
	*casefile.Case
	folder     *Folder
	workflowID string
	trigger    string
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
	found, err := f.only("a workflow", func(e export) bool { return len(f.exports) == 1 || stemOf(e.path) == stem })
	if err != nil && len(f.exports) > 0 {
		err = fmt.Errorf("the folder has %d workflows; say which to run, as in workflow: %s", len(f.exports), f.exports[0].Name)
	}
	return found, err
}

// isHost tells a host's pattern from a misspelt node.
func isHost(name string) bool {
	_, err := policy.ParseHost(name)
	return err == nil && (strings.ContainsAny(name, ".:*") || name == "localhost")
}

func (t *Trial) checkNames() error {
	nodes := slices.Clone(t.AlertNodes)
	var nodesOrHosts []casefile.Name
	for _, resume := range t.Resumes {
		nodes = append(nodes, resume.Node)
	}
	for _, script := range slices.Concat(t.Scripts[:]...) {
		nodesOrHosts = append(nodesOrHosts, script.For)
	}
	for _, expected := range t.Expect {
		if of := (casefile.Name{Text: expected.Of, Line: expected.Line}); expected.Subject == casefile.Calls {
			nodesOrHosts = append(nodesOrHosts, of)
		} else {
			nodes = append(nodes, of)
		}
	}
	for _, name := range nodes {
		if name.Text != "" && !t.folder.hasNode(name.Text) {
			return yamlfile.Mistaken(name.Line, "no workflow in the folder has a node %q", name.Text)
		}
	}
	for _, name := range nodesOrHosts {
		if name.Text != "" && !t.folder.hasNode(name.Text) && !isHost(name.Text) {
			return yamlfile.Mistaken(name.Line, "%q is neither a node of the folder's workflows nor a host such as api.example.com", name.Text)
		}
	}
	return nil
}

// checkWorkflows compiles the workflow and all that it is known to start, and chooses the trigger.
func (t *Trial) checkWorkflows() error {
	deployed, ids := newDeployment(t), []string{t.workflowID}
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
		for _, id := range catalog.References(plan) {
			if id != "" && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return nil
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
	if t.trigger = cmp.Or(t.Trigger.Text, names[0]); !slices.Contains(names, t.trigger) {
		return yamlfile.Mistaken(t.Trigger.Line, "the workflow %q has no trigger %q; it has %q", plan.Name, t.trigger, names)
	}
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
