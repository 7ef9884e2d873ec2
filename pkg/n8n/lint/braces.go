package lint

import (
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// meantAsExpression leaves out other systems' placeholders, such as {{name}}.
var meantAsExpression = pattern(`\{\{[^}]*(\$[a-z(]|\b(DateTime|Math|JSON|Date)[.(])[^}]*\}\}`)

func (c *checker) braces(n *workflow.Node) {
	if nodetype.Has(n, nodetype.Script) {
		return
	}
	for path, text := range leaves(n) {
		evaluatedAnyway := nodetype.Has(n, nodetype.Database) && (path == "query" || path == "sqlQuery") || nodetype.Is(n, "html") && path == "html"
		if strings.HasPrefix(text, "=") || evaluatedAnyway {
			continue
		}
		if found := meantAsExpression().FindString(text); found != "" {
			c.report(n, LiteralBraces, `Switch the field from Fixed to Expression; in the file, start its value with "=".`,
				"The parameter %s is not an expression, so %.60q is sent as written.", path, found)
		}
	}
}
