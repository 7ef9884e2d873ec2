package engine

import (
	"regexp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// variableUse says which variables a node's text can read.
type variableUse struct {
	all   bool
	names []string
}

// A use of $vars, with the name if it is a plain one; or text that is evaluated, which may use any.
var variablePattern = regexp.MustCompile(`\$vars(?:\??\.(\w+)(\s*\()?)?|\$evaluateExpression|\beval\b`)

func variableUseOf(n *Node, w *workflow.Workflow) (use variableUse) {
	var text item.Value = n.Parameters
	if n.Program.Delegated || len(n.SubNodes) > 0 { // a request to n8n holds what its sub-nodes read too
		text = w.Source.Get("nodes")
	}
	for _, match := range variablePattern.FindAllStringSubmatch(item.JSON(text), -1) {
		name, isMethod := match[1], match[2] != ""
		if name == "" || isMethod {
			return variableUse{all: true}
		}
		use.names = append(use.names, name)
	}
	slices.Sort(use.names)
	use.names = slices.Compact(use.names)
	return use
}

// ReadsVariables reports whether the node's requests can depend on variables.
func (n *Node) ReadsVariables() bool { return n.variables.all || n.variables.names != nil }

// VariablesRead returns those of the variables that the node can read.
func (n *Node) VariablesRead(present *item.Object) *item.Object {
	if n.variables.all {
		return present.Clone()
	}
	read := item.NewObject(len(n.variables.names))
	for _, name := range n.variables.names {
		if value := present.Get(name); value != nil {
			read.Set(name, value)
		}
	}
	return read
}

// VariablesAsRead returns the present variables, with those that the node can read as VariablesRead once gave them.
func (n *Node) VariablesAsRead(present, read *item.Object) *item.Object {
	if n.variables.all {
		return read
	}
	variables := present.Clone()
	for _, name := range n.variables.names {
		if read.Has(name) {
			variables.Set(name, read.Get(name))
		} else {
			variables.Delete(name)
		}
	}
	return variables
}
