package script

import (
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const (
	forAllItems = "runOnceForAllItems"
	forEachItem = "runOnceForEachItem"
)

func code() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.code",
		Name:     "Code",
		Versions: []float64{1, 2},
		Doc: "Runs JavaScript in a sandbox with no files, processes or environment; " +
			"[Expressions and scripts](expressions.md) lists what it can use. " +
			"Each `this.helpers.httpRequest` is a recorded operation, so a retry does not repeat a call that succeeded.\n\n" +
			"Unlike in n8n, a return value that is not items follows On Error like any other failure, " +
			"where n8n passes the input on under Continue.",
		Parameters: []node.Parameter{
			{Path: "mode", Doc: "Whether the code runs once, or once for each item.", Default: item.String(forAllItems), Choices: []string{forAllItems, forEachItem}},
			{Path: "language", Doc: "Python is refused.", Default: item.String("javaScript"), Choices: []string{"javaScript"}, Since: 2},
			{Path: "jsCode", Doc: "The body of an async function that returns the items.", Default: item.String("")},
		},
		Compile: compileCode,
	}
}

func compileCode(config *node.Config) (node.Program, error) {
	for _, path := range []string{"mode", "language"} {
		if config.Param(path).Dynamic() {
			return node.Program{}, node.Unsupported("an expression as the %s", path)
		}
	}
	source := SourceOf(config, "jsCode")
	if config.Literal("mode") == forEachItem {
		script := expr.CompileScript(source, expr.EachItem)
		return node.Program{Script: FactsOf(script), Each: codeForEachItem(source, script)}, nil
	}
	script := expr.CompileScript(source, expr.AllItems)
	return node.Program{Script: FactsOf(script), FailsAsOne: true, All: func(c *node.Context) error {
		returned, err := Run(c, script)
		if err != nil || returned == (item.Null{}) {
			return err
		}
		if list, ok := returned.(item.Array); ok {
			if err := checkKeys(list); err != nil {
				return err
			}
		}
		return emitAll(c, returned)
	}}, nil
}

func codeForEachItem(source string, script *expr.Script) func(*node.Context) error {
	if method := wholeInputMethod(source); method != "" {
		return func(*node.Context) error {
			return refuse("%s is only for the mode Run Once for All Items; use $input.item", method)
		}
	}
	if strings.TrimSpace(source) == "" {
		return func(*node.Context) error { return refuse("the node has no code, and would drop every item") }
	}
	return func(c *node.Context) error {
		returned, err := Run(c, script)
		if err != nil || !item.Truthy(returned) {
			return err
		}
		object, ok := returned.(*item.Object)
		if !ok {
			return refuse("the code must return one object for each item, not %s", item.TypeName(returned))
		}
		if !object.Has("json") && !object.Has("binary") {
			c.Emit(item.Item{JSON: object})
			return nil
		}
		it, err := readItem(c, object)
		if err == nil {
			c.Emit(it)
		}
		return err
	}
}

var wholeInput = regexp.MustCompile(`\$input\.(first|last|all|itemMatching)`)

// wholeInputMethod finds a use of the whole input, which n8n refuses by the text of any line but a comment.
func wholeInputMethod(source string) string {
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		isComment := strings.HasPrefix(line, "//") || strings.HasPrefix(line, "/*") || strings.HasPrefix(line, "*")
		if method := wholeInput.FindString(line); method != "" && !isComment {
			return method
		}
	}
	return ""
}
