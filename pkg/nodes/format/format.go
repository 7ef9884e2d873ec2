// Package format holds the nodes that read and write text formats and files.
// Its sub-packages do the conversions, and know nothing of nodes.
package format

import (
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format/budget"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{
		cryptoSpec(), xmlSpec(), htmlSpec(), htmlExtractSpec(), markdownSpec(),
		convertToFileSpec(), extractFromFileSpec(), spreadsheetFileSpec(), moveBinaryDataSpec(),
	}
}

// dataKey is where these nodes read and write, unless told otherwise.
const dataKey = item.String("data")

// newBudget bounds one conversion by what the whole execution may hold.
func newBudget(c *node.Context) *budget.Budget { return budget.New(c.Ctx, c.Limits.ExecutionBytes) }

// each compiles a node that needs no preparation.
func each(run func(*node.Context) error) func(*node.Config) (node.Program, error) {
	return func(*node.Config) (node.Program, error) { return node.Program{Each: run}, nil }
}

// only makes parameters apply when another one has one of the values.
func only(path string, values []string, parameters ...node.Parameter) []node.Parameter {
	for i := range parameters {
		parameters[i].When = node.When{path: values}
	}
	return parameters
}

// unknownChoice is the error for an expression that gives none of a parameter's choices.
func unknownChoice(c *node.Context, path string) error {
	return node.Unsupported("%s %q", path, c.Text(path))
}

// sourceValue returns the item's field that a parameter names, with dots for nesting.
func sourceValue(c *node.Context, path string) (item.Value, error) {
	name := c.Text(path)
	value := field.Dotted(name).Get(c.Item().JSON)
	if value == nil {
		return nil, fmt.Errorf("the item has no field %q", name)
	}
	return value, nil
}

// commaList returns the names in text that has commas between them.
func commaList(text string) []string {
	var names []string
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
