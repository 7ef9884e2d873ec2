package expr

import (
	"math"
	"regexp"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Template is a compiled parameter value: text with {{ }} in it. It is safe for concurrent use.
type Template struct{ parts []part }

// part is an expression, or else plain text.
type part struct {
	text       string
	expression *expression
}

// Compile compiles a parameter's text, without its leading "=". A syntax error
// is reported when the template is evaluated, as in n8n.
func Compile(source string) *Template {
	t := &Template{}
	for _, segment := range split(source) {
		if segment.isCode {
			t.parts = append(t.parts, part{expression: compileExpression(segment.text)})
		} else {
			t.parts = append(t.parts, part{text: segment.text})
		}
	}
	return t
}

// SyntaxError returns what evaluating the template would say of the first expression that does not parse, or nil.
func (t *Template) SyntaxError() error {
	for _, part := range t.parts {
		if e := part.expression; e != nil && e.invalid != nil {
			return e.syntaxError(e.invalid)
		}
	}
	return nil
}

// foreignVariable matches what n8n gives a credential's expressions, and Belay does not.
var foreignVariable = regexp.MustCompile(`\$(secrets|self|credentials)\b`)

// ForeignVariable returns the first variable in the template that only n8n has, or "".
func (t *Template) ForeignVariable() string {
	for _, part := range t.parts {
		if part.expression == nil {
			continue
		}
		if name := foreignVariable.FindString(part.expression.source); name != "" {
			return name
		}
	}
	return ""
}

// lone returns the expression that is the whole template, or nil.
func (t *Template) lone() *expression {
	if len(t.parts) != 1 {
		return nil
	}
	return t.parts[0].expression
}

// Eval returns a lone expression's value, and text for anything else.
func (t *Template) Eval(scope *Scope) (item.Value, error) {
	run := evaluation{scope: scope}
	defer run.end()
	if e := t.lone(); e != nil {
		return run.eval(e, asValue)
	}
	var out strings.Builder
	for _, part := range t.parts {
		out.WriteString(part.text)
		if part.expression == nil {
			continue
		}
		value, err := run.eval(part.expression, asText)
		if err != nil {
			return nil, err
		}
		if out.WriteString(printed(value)); scope.tooLarge(out.Len()) {
			return nil, memoryLimit(scope)
		}
	}
	return item.String(out.String()), nil
}

// printed is a value as mixed text shows it: null, undefined and NaN leave nothing.
func printed(v item.Value) string {
	if n, ok := v.(item.Number); ok && math.IsNaN(float64(n)) {
		return ""
	}
	return item.Text(v)
}

// tooLarge holds what is built in Go to the limit that JavaScript has.
func (s *Scope) tooLarge(bytes int) bool {
	return bytes > 1<<16 && s.Limits.ScriptBytes > 0 && bytes > s.Limits.ScriptBytes
}
