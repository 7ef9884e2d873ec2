// Package lint checks workflows against a production checklist. It reads only
// exports and policies and compiles nothing, so it also works on nodes that Belay cannot run.
package lint

import (
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

const errorTrigger = nodetype.Base + "errorTrigger"

// Rule names one check. Scripts and waivers rely on the names.
type Rule string

// The rules, which docs/lint.md describes.
const (
	NoRetry                Rule = "no-retry"
	RetriedWrite           Rule = "retried-write"
	NoErrorWorkflow        Rule = "no-error-workflow"
	SilentErrorWorkflow    Rule = "silent-error-workflow"
	FragileBatch           Rule = "fragile-batch"
	UnconnectedErrorOutput Rule = "unconnected-error-output"
	UncheckedContinue      Rule = "unchecked-continue"
	UnvalidatedInput       Rule = "unvalidated-input"
	ShortTimeout           Rule = "short-timeout"
	LiteralBraces          Rule = "literal-braces"
	ErrorCircle            Rule = "error-circle"
	IdleRule               Rule = "idle-rule"
	BrokenUndo             Rule = "broken-undo"
)

// Finding is one thing to fix.
type Finding struct {
	// Index is the workflow's place among those that were checked.
	Index      int    `json:"-"`
	WorkflowID string `json:"workflowId,omitempty"`
	Workflow   string `json:"workflow"`
	Node       string `json:"node"`
	// Line is set for a finding in the workflow's policy file, which names no workflow or node.
	Line    int    `json:"line,omitempty"`
	Rule    Rule   `json:"rule"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Options describe the instance that the workflows run on. The zero value assumes nothing.
type Options struct {
	// Complete says that there are no other workflows, so an error workflow that is not among them is missing.
	Complete bool
	// DefaultErrorWorkflow is the id of the error workflow for workflows that name none.
	DefaultErrorWorkflow string
	// Timeout applies to workflows that set none.
	Timeout time.Duration
	// Policies has the policy file of each workflow that has one.
	Policies map[*workflow.Workflow]*policy.File
}

// Check returns the findings for a set of workflows, by workflow and then in the order of its nodes.
func Check(workflows []*workflow.Workflow, options Options) []Finding {
	byID := map[string]*workflow.Workflow{}
	for _, w := range workflows {
		if w.ID != "" {
			byID[w.ID] = w
		}
	}
	var findings []Finding
	for index, w := range workflows {
		c := newChecker(w, byID, options)
		for _, n := range w.Nodes {
			if !n.Disabled && n.Type != workflow.StickyNote {
				c.check(n)
			}
		}
		for _, finding := range c.findings {
			finding.Index = index
			findings = append(findings, finding)
		}
	}
	findings = append(findings, brokenUndos(workflows, options.Policies)...)
	if options.Complete {
		findings = append(findings, idleRules(workflows, options.Policies)...)
	}
	return findings
}

// checker checks one workflow.
type checker struct {
	*workflow.Workflow
	options Options
	byID    map[string]*workflow.Workflow
	// trigger is the first node that starts the workflow in production, or nil.
	trigger *workflow.Node
	// alerting holds the nodes that run after the Error Trigger.
	alerting map[*workflow.Node]bool
	// batched maps a node that runs for many items to the node that makes them.
	batched map[*workflow.Node]*workflow.Node
	// waivers are the matches of waiver in the sticky notes.
	waivers  [][]string
	texts    map[*workflow.Node]string
	findings []Finding
}

func newChecker(w *workflow.Workflow, byID map[string]*workflow.Workflow, options Options) *checker {
	c := &checker{
		Workflow: w, options: options, byID: byID, batched: batchedNodes(w),
		alerting: map[*workflow.Node]bool{}, texts: map[*workflow.Node]string{},
	}
	for _, n := range w.Nodes {
		if n.Type == workflow.StickyNote {
			c.waivers = append(c.waivers, waiver().FindAllStringSubmatch(n.Parameters.Text("content"), -1)...)
		} else if c.texts[n] = textOf(n); c.trigger == nil && startsInProduction(n) {
			c.trigger = n
		}
	}
	if trigger := w.First(errorTrigger); trigger != nil {
		for _, n := range downstream(trigger) {
			c.alerting[n] = true
		}
	}
	return c
}

func startsInProduction(n *workflow.Node) bool {
	return !n.Disabled && nodetype.Has(n, nodetype.Trigger) && !nodetype.Has(n, nodetype.Attended)
}

func (c *checker) check(n *workflow.Node) {
	for _, rule := range []func(*workflow.Node){
		c.errorWorkflow, c.timeout, c.validation, c.retries, c.batch, c.errorOutput, c.continued, c.braces,
	} {
		rule(n)
	}
}

var waiver = pattern(`belay:allow[ \t]+([a-z-]+)`)

// report keeps a finding, unless the node's notes or a sticky note waive its rule.
func (c *checker) report(n *workflow.Node, rule Rule, fix, problem string, args ...any) {
	for _, match := range append(waiver().FindAllStringSubmatch(n.Notes, -1), c.waivers...) {
		if Rule(match[1]) == rule {
			return
		}
	}
	c.findings = append(c.findings, Finding{
		WorkflowID: c.ID, Workflow: c.Name, Node: n.Name, Rule: rule, Problem: fmt.Sprintf(problem, args...), Fix: fix,
	})
}
