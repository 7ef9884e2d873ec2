package tool

import (
	"cmp"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/script"
)

func codeSpec() node.Spec {
	return node.Spec{
		Type: nodetype.AI + "toolCode", Name: "Code Tool", Versions: []float64{1, 1.1, 1.2, 1.3},
		Doc: "Runs JavaScript as [Code](#code) does, with the model's input in `query`. It must return a text or a number. " +
			"A script that uses static data or `$execution.customData` is refused.",
		Parameters: append([]node.Parameter{
			{Path: "name", Doc: "The tool's name. Later versions take the node's.", Before: 1.2},
			{Path: "description", Doc: "What the model is told."},
			{Path: "language", Doc: "Python is refused.", Default: item.String("javaScript"), Choices: []string{"javaScript"}},
			{Path: "jsCode", Doc: "The body of an async function.", Default: item.String("return query.toUpperCase()")},
		}, inputParameters(0)...),
		Compile: compileCode,
	}
}

// givesQuery stands on the script's first line, so that an error's line number is the user's own.
const givesQuery = "globalThis.query = $fromAI('query'); "

func compileCode(config *node.Config) (node.Program, error) {
	source := config.Param("jsCode")
	if source.Dynamic() && strings.Contains(item.Text(source.Raw()), "{{") {
		return node.Program{}, node.Unsupported("an expression as a tool's code")
	}
	compiled := expr.CompileScript(givesQuery+script.SourceOf(config, "jsCode"), expr.AllItems)
	if compiled.UsesStaticData() || strings.Contains(config.Literal("jsCode"), "customData") {
		// A later try of the agent is given the call's recorded result, and would miss the change.
		return node.Program{}, node.Unsupported("static data or custom data in a tool's code")
	}
	schema, err := inputSchemaOf(config, config.Node.Version >= 1.3)
	if err != nil {
		return node.Program{}, err
	}
	service, err := serviceFor(nameOf(config, 1.2), config.Param("description"), cmp.Or(schema, textSchema()), TellResponse)
	each := func(c *node.Context) error {
		c.Arguments = c.Arguments.Clone().Set("query", queryOf(c.Arguments, schema != nil))
		return runCode(c, compiled)
	}
	return node.Program{Service: service, Script: script.FactsOf(compiled), Each: each}, err
}

// queryOf returns all the arguments, or the one text.
func queryOf(arguments *item.Object, hasSchema bool) item.Value {
	if hasSchema {
		return arguments
	}
	return arguments.Get(inputField)
}

func runCode(c *node.Context, compiled *expr.Script) error {
	returned, err := script.Run(c, compiled)
	if err != nil {
		return err
	}
	if kind := item.TypeName(returned); kind != "string" && kind != "number" {
		return fault.New(fault.Script, "a tool's code must return a text or a number, not %s", kind)
	}
	respond(c, item.Text(returned))
	return nil
}
