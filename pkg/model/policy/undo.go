package policy

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// Undo names the branch that takes back a node's writes.
type Undo struct {
	// Node starts the branch.
	Node string
	// OnRequest leaves it to an operator. Otherwise a failure or a timeout runs it too.
	OnRequest bool
}

// Undo returns what takes back the node's writes, or nil.
func (rules Rules) Undo() *Undo { return rules.First(hasUndo).Undo }

// Undoes reports whether a rule names an undo for some node of a workflow. The file may be nil.
func (f *File) Undoes(id, name string) bool {
	return f != nil && slices.ContainsFunc(f.Rules, func(r *Rule) bool { return hasUndo(r) && selects(r.Match.Workflows, id, name) })
}

func hasUndo(r *Rule) bool { return r.Undo != nil }

func (r *reader) undo(n *yaml.Node) *Undo {
	if n.Kind == yaml.ScalarNode {
		return &Undo{Node: r.Text(n)}
	}
	undo := &Undo{}
	given := r.Fields(n, "undo", yamlfile.Fields{
		"node": func(n *yaml.Node) { undo.Node = r.Text(n) },
		"when": func(n *yaml.Node) { undo.OnRequest = yamlfile.Choice(&r.Reader, n, "failure", "request") == "request" },
	})
	if given["node"] == nil {
		r.Refuse(n, "undo needs the name of the node that starts its branch")
	}
	return undo
}

func (u *Undo) String() string {
	if u.OnRequest {
		return fmt.Sprintf("by %q, on request", u.Node)
	}
	return fmt.Sprintf("by %q, on a failure or on request", u.Node)
}
