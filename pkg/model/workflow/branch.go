package workflow

import (
	"fmt"
	"slices"
)

// CheckBranchStart returns why a node cannot start a branch that runs by itself, such as an undo, or nil.
func (w *Workflow) CheckBranchStart(name string) error {
	switch n := w.Node(name); {
	case n == nil:
		return fmt.Errorf("workflow %q has no node %q", w.Name, name)
	case len(slices.Concat(n.Inputs...)) > 0:
		return fmt.Errorf("node %q of workflow %q has a wire into it", name, w.Name)
	case n.Disabled:
		return fmt.Errorf("node %q of workflow %q is disabled", name, w.Name)
	}
	return nil
}
