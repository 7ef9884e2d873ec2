package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// call is one workflow's use of another. Its node is nil if the other is its error workflow.
type call struct {
	from, to *Entry
	node     *workflow.Node
}

func (c call) String() string {
	if c.node == nil {
		return fmt.Sprintf("the error workflow setting of %q", c.from.Name)
	}
	return fmt.Sprintf("node %q of %q", c.node.Name, c.from.Name)
}

// linkCalls reads the export and not the plan, since a caller that stays in n8n may be one that Belay cannot compile.
func (e *Entry) linkCalls(byID map[string]*Entry) {
	if e.workflow == nil {
		return
	}
	link := func(id string, n *workflow.Node) {
		if other := byID[id]; other != nil {
			e.calls = append(e.calls, call{e, other, n})
			other.callers = append(other.callers, call{e, other, n})
		}
	}
	link(e.workflow.Settings.ErrorWorkflow, nil)
	for _, n := range e.workflow.Nodes {
		link(calledID(n), n)
	}
}

// calledID returns the id of the stored workflow that a node runs, or "".
func calledID(n *workflow.Node) string {
	runsWorkflow := slices.Contains([]string{"executeWorkflow", "toolWorkflow", "retrieverWorkflow"}, nodetype.Name(n))
	if !runsWorkflow || n.Disabled || cmp.Or(n.Parameters.Text("source"), "database") != "database" {
		return ""
	}
	given := n.Parameters.Get("workflowId")
	return strings.TrimPrefix(item.Text(cmp.Or(item.At(given, "value"), given)), "=")
}

// outlook is where workflows will run once a switch has gone as far as it is meant to.
type outlook struct {
	// onBelay holds the workflows that are, or are about to be, published in Belay, and leaving those among them that are turned off in n8n.
	onBelay, leaving map[*Entry]bool
	held             Credentials
}

// outlookOf takes it that every entry that is to be switched will be.
func outlookOf(entries []*Entry, held Credentials) outlook {
	o := outlook{map[*Entry]bool{}, map[*Entry]bool{}, held}
	for _, e := range entries {
		if e.isToSwitch() {
			o.onBelay[e], o.leaving[e] = true, true
		}
	}
	return o
}

// checkCallers refuses to deactivate a workflow that n8n would go on calling. Such a call fails, and an agent would carry on as if nothing had happened.
func (o outlook) checkCallers(e *Entry) error {
	c, found := o.callInN8n(e, map[*Entry]bool{e: true})
	switch {
	case !found:
		return nil
	case o.leaving[c.from] && c.from.waiting > 0:
		return fmt.Errorf("%s may still call it from executions that wait in n8n, where it must be active for that; switch it once they have ended", c)
	}
	return fmt.Errorf("%s calls it in n8n, where it must be active for that; move that caller to Belay too, or give it a sub-workflow with no other trigger", c)
}

// callInN8n finds a call to a workflow that n8n would make. Seen holds those that have been asked about.
func (o outlook) callInN8n(e *Entry, seen map[*Entry]bool) (call, bool) {
	for _, c := range e.callers {
		if o.runsOnBelay(c.from, map[*Entry]bool{}) && o.held.leavesToN8n(c) || o.runsInN8n(c.from, seen) {
			return c, true
		}
	}
	return call{}, false
}

func (o outlook) runsInN8n(e *Entry, seen map[*Entry]bool) bool {
	if seen[e] {
		return false
	}
	seen[e] = true
	switch {
	case e.waiting > 0:
		return true
	case !e.Active || o.leaving[e]:
		return false
	case e.startsItself() || e.Verdict == CannotRun: // Belay's helpers are among these
		return true
	}
	_, called := o.callInN8n(e, seen)
	return called
}

func (o outlook) runsOnBelay(e *Entry, seen map[*Entry]bool) bool {
	if seen[e] {
		return false
	}
	seen[e] = true
	return o.onBelay[e] || slices.ContainsFunc(e.neededBy, func(caller *Entry) bool { return o.runsOnBelay(caller, seen) })
}

// checkCalled refuses a workflow with a node that n8n runs, and that calls a workflow which is inactive there.
func (e *Entry) checkCalled(held Credentials) error {
	for _, c := range e.calls {
		if held.leavesToN8n(c) && (!c.to.Active || c.to.Outcome == Switched) {
			return fmt.Errorf("%s runs in n8n and calls workflow %q, which is not active there", c, c.to.Name)
		}
	}
	return nil
}

// callersFirst orders entries so that each follows those that call it, unless they call each other.
func callersFirst(entries []*Entry) (ordered []*Entry) {
	seen := map[*Entry]bool{}
	var visit func(*Entry)
	visit = func(e *Entry) {
		if seen[e] {
			return
		}
		seen[e] = true
		for _, c := range e.callers {
			visit(c.from)
		}
		ordered = append(ordered, e)
	}
	for _, e := range entries {
		visit(e)
	}
	return ordered
}
