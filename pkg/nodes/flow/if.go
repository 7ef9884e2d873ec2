package flow

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const (
	typedConditionsDoc = "Typed conditions, with their `combinator` (and, or) and their `options` (`caseSensitive`, `typeValidation`). " +
		"Strict validation fails an item whose value has another type; loose validation converts it."
	untypedConditionsDoc = "Conditions listed under `boolean`, `dateTime`, `number` and `string`, and tested in that order."
)

func ifSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.if",
		Name:     "If",
		Versions: []float64{1, 2, 2.1, 2.2, 2.3},
		Doc: "Sends each item to the first output if the conditions hold, and to the second if not. " +
			"Under Continue, an item that cannot be tested goes to the second. A regular expression has the time limit of an expression.",
		Parameters: []node.Parameter{
			{Path: "conditions", Since: 2, Doc: typedConditionsDoc},
			{Path: "conditions", Before: 2, Doc: untypedConditionsDoc},
			{Path: "combineOperation", Before: 2, Default: item.String("all"), Choices: []string{"all", "any"}, Doc: "How many conditions must hold."},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			each, err := compileBranch(config, "combineOperation", "any")
			return node.Program{Outputs: 2, Each: each, Rejects: 1}, err
		},
	}
}

// compileBranch returns what If and Filter do with an item. In version 1 of
// either, one true condition is enough when the combining parameter has the value anyOf.
func compileBranch(config *node.Config, combining, anyOf string) (func(*node.Context) error, error) {
	var holds predicate
	var err error
	if config.Node.Version < 2 {
		holds, err = compileUntyped(config.Param("conditions"), func(c *node.Context) bool { return c.Text(combining) == anyOf })
	} else {
		holds, err = compileConditions(config.Param("conditions"))
	}
	return func(c *node.Context) error {
		switch yes, err := holds(c); {
		case err != nil:
			return err
		case yes:
			c.EmitTo(0, c.Item())
		default:
			c.EmitTo(1, c.Item())
		}
		return nil
	}, err
}
