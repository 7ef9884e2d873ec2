package trial

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// mention is a name in a case. One that fits nothing would make a check pass, or an answer go unused, in silence.
type mention struct {
	casefile.Name
	// ofCalls is true if it stands for a node's calls, and mayBeHost if it can stand for a host's instead.
	ofCalls, mayBeHost bool
}

func (t *Trial) mentions() (all []mention) {
	for _, name := range t.AlertNodes {
		all = append(all, mention{Name: name, ofCalls: true})
	}
	for _, resume := range t.Resumes {
		all = append(all, mention{Name: resume.Node})
	}
	for _, approval := range t.Approvals {
		all = append(all, mention{Name: approval.Tool})
	}
	for _, script := range slices.Concat(t.Scripts[:]...) {
		all = append(all, mention{script.For, true, true})
	}
	for _, expected := range t.Expect {
		ofCalls := expected.Subject == casefile.Calls
		all = append(all, mention{casefile.Name{Text: expected.Of, Line: expected.Line}, ofCalls, ofCalls})
	}
	return slices.DeleteFunc(all, func(m mention) bool { return m.Text == "" })
}

// isHost tells a host's pattern from a misspelt node.
func (m mention) isHost() bool {
	_, err := policy.ParseHost(m.Text)
	return m.mayBeHost && err == nil && (strings.ContainsAny(m.Text, ".:*") || m.Text == "localhost")
}

func (t *Trial) checkNames() error {
	for _, m := range t.mentions() {
		switch {
		case t.folder.hasNode(m.Text) || m.isHost():
		case m.mayBeHost:
			return yamlfile.Mistaken(m.Line, "%q is neither a node of the folder's workflows nor a host such as api.example.com", m.Text)
		default:
			return yamlfile.Mistaken(m.Line, "no workflow in the folder has a node %q", m.Text)
		}
	}
	return nil
}

// checkOwnNames holds what the case itself names against the workflows that it can run, of which its own is the first.
func (t *Trial) checkOwnNames(plans []*engine.Plan) error {
	for _, m := range t.mentions() {
		nodes := nodesNamed(plans, m.Text)
		switch {
		case m.Shared:
		case nodes == nil && m.isHost():
			if !t.namesHost(plans, m.Text) {
				t.unnamedHosts = append(t.unnamedHosts, m.Name)
			}
		case nodes == nil:
			return yamlfile.Mistaken(m.Line, "the node %q is in no workflow that %q runs", m.Text, plans[0].Name)
		case m.ofCalls && !m.isHost() && !slices.ContainsFunc(nodes, mayCall):
			return yamlfile.Mistaken(m.Line, "the node %q makes no calls; name the one that does, which may be in a sub-workflow", m.Text)
		}
	}
	return t.checkTurns(plans)
}

// checkTurns refuses a model's script for another node, which would take it for a body.
func (t *Trial) checkTurns(plans []*engine.Plan) error {
	for _, script := range slices.Concat(t.Scripts[:]...) {
		nodes := nodesNamed(plans, script.For.Text)
		hasTurn := slices.ContainsFunc(script.Answers, func(a casefile.Answer) bool { return a.IsTurn })
		if hasTurn && nodes != nil && !slices.ContainsFunc(nodes, isModel) {
			return yamlfile.Mistaken(script.For.Line, "%q is no model that Belay runs, so its answers cannot have say or call", script.For.Text)
		}
	}
	return nil
}

func isModel(n *engine.Node) bool {
	return n.Program.Service != nil && n.Program.Service.Role() == node.AsModel
}

func nodesNamed(plans []*engine.Plan, name string) (nodes []*engine.Node) {
	for _, plan := range plans {
		for _, n := range plan.Nodes {
			if (Place{plan.Name, n.Name}).Is(name) {
				nodes = append(nodes, plan.Compiled(n.Name))
			}
		}
	}
	return nodes
}

func mayCall(n *engine.Node) bool {
	switch {
	case n.Program.Delegated:
		return true
	case n.Program.Service != nil || len(n.SubNodes) > 0: // an agent's calls are those of its sub-nodes
		return len(n.Credentials) > 0 || n.Program.Script.MayCall || nodetype.Has(n.Node, nodetype.Calls)
	}
	return nodetype.MayCall(n.Node)
}

// hostLike matches each word that could be a host.
var hostLike = regexp.MustCompile(`[\w.-]+`)

// namesHost reports whether the workflows, their credentials or the case's data name a host that fits a pattern, whatever its port.
func (t *Trial) namesHost(plans []*engine.Plan, pattern string) bool {
	pattern, _, _ = strings.Cut(strings.ToLower(pattern), ":")
	texts := t.data()
	for _, plan := range plans {
		for _, n := range plan.Nodes {
			// A service's node does not name its host, but is named for it, as Slack is for slack.com.
			if slices.Contains(strings.Split(pattern, "."), strings.ToLower(nodetype.Name(n))) {
				return true
			}
			texts = append(texts, item.JSON(n.Parameters))
			for credentialType, ref := range n.Credentials {
				data, _ := t.credentialOf(ref, credentialType) // the test run says what is wrong with it
				texts = append(texts, item.JSON(data.Clone()))
			}
		}
	}
	words := hostLike.FindAllString(strings.Join(texts, " "), -1)
	return slices.ContainsFunc(words, func(word string) bool { return policy.MatchesHost([]string{pattern}, word) })
}

// data returns all the texts from which a test run could take an address.
func (t *Trial) data() []string {
	texts, contents := []string{item.JSON(t.Vars.Clone()), item.JSON(t.Input.Query.Clone())}, []casefile.Content{t.Input.Content}
	for _, it := range t.Input.Items {
		texts = append(texts, item.JSON(it.JSON))
	}
	for _, resume := range t.Resumes {
		contents = append(contents, resume.Content)
	}
	for _, script := range slices.Concat(t.Scripts[:]...) {
		for _, answer := range script.Answers {
			contents = append(contents, answer.Content)
		}
	}
	for _, content := range contents {
		texts = append(texts, string(content.Bytes()))
		for _, values := range content.Header {
			texts = append(texts, values...)
		}
	}
	return texts
}

// strangersTo returns the unnamed hosts that none of a test run's calls went to either.
func (t *Trial) strangersTo(calls []*Call) []casefile.Name {
	return slices.DeleteFunc(slices.Clone(t.unnamedHosts), func(host casefile.Name) bool {
		return slices.ContainsFunc(calls, func(call *Call) bool { return call.goesTo(host.Text) })
	})
}
