package lint

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// fed returns the nodes that the outputs from first up to, but not including, end lead to.
func fed(n *workflow.Node, first, end int) []*workflow.Node {
	if n.Disabled { // it passes its input to its first output
		end = min(end, 1)
	}
	var nodes []*workflow.Node
	for output := first; output < min(end, len(n.Outputs)); output++ {
		for _, wire := range n.Outputs[output] {
			nodes = append(nodes, wire.Node)
		}
	}
	return nodes
}

func next(n *workflow.Node) []*workflow.Node { return fed(n, 0, len(n.Outputs)) }

func afterSuccess(n *workflow.Node) []*workflow.Node {
	if n.OnError != workflow.ErrorOutput {
		return next(n)
	}
	return fed(n, 0, nodetype.Outputs(n))
}

func afterFailure(n *workflow.Node) []*workflow.Node {
	return fed(n, nodetype.Outputs(n), len(n.Outputs))
}

// walk returns the enabled nodes among and beyond some first ones, nearest
// first. onward says where to go from an enabled node.
func walk(first []*workflow.Node, onward func(*workflow.Node) []*workflow.Node) []*workflow.Node {
	var reached []*workflow.Node
	seen := map[*workflow.Node]bool{}
	for queue := slices.Clone(first); len(queue) > 0; queue = queue[1:] {
		switch n := queue[0]; {
		case seen[n]:
		case n.Disabled:
			seen[n], queue = true, append(queue, next(n)...)
		default:
			seen[n], queue = true, append(queue, onward(n)...)
			reached = append(reached, n)
		}
	}
	return reached
}

func downstream(n *workflow.Node) []*workflow.Node { return walk(next(n), next) }

// leaves yields each text among a node's parameters, with its path.
func leaves(n *workflow.Node) iter.Seq2[string, string] {
	return func(yield func(path, text string) bool) { visitLeaves(n.Parameters, nil, yield) }
}

func visitLeaves(value item.Value, path []string, yield func(path, text string) bool) bool {
	if text, ok := value.(item.String); ok {
		return yield(strings.Join(path, "."), string(text))
	}
	for index, element := range item.AsArray(value) {
		if !visitLeaves(element, append(path, strconv.Itoa(index)), yield) {
			return false
		}
	}
	for key, field := range item.AsObject(value).All() {
		if !visitLeaves(field, append(path, key), yield) {
			return false
		}
	}
	return true
}

// textOf returns all the texts among a node's parameters, each on lines of its own.
func textOf(n *workflow.Node) string {
	var all strings.Builder
	for _, text := range leaves(n) {
		all.WriteString(text + "\n")
	}
	return all.String()
}

// pattern compiles on first use, so that a process pays nothing at start-up.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// number reads a parameter that has a default. An expression, or anything else that is no positive number, gives 0.
func number(value item.Value, otherwise float64) float64 {
	if value == nil {
		return otherwise
	}
	if n := field.Number(value); n > 0 {
		return min(n, 1<<40)
	}
	return 0
}
