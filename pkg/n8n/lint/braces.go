package lint

import (
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
)

// meantAsExpression leaves out other systems' placeholders, such as {{name}}.
var meantAsExpression = pattern(`\{\{[^}]*(\$[a-z(]|\b(DateTime|Math|JSON|Date)[.(])[^}]*\}\}`)

func (c *checker) braces(n *workflow.Node) {
	if isCode(n) {
		return
	}
	for path, text := range leaves(n) {
		evaluatedAnyway := isDatabase(n) && (path == "query" || path == "sqlQuery") || is(n, "html") && path == "html"
		if strings.HasPrefix(text, "=") || evaluatedAnyway {
			continue
		}
		if found := meantAsExpression().FindString(text); found != "" {
			c.report(n, LiteralBraces, `Switch the field from Fixed to Expression; in the file, start its value with "=".`,
				"The parameter %s is not an expression, so %.60q is sent as written.", path, found)
		}
	}
}
