package expr

import (
	"errors"

	"github.com/belay-engine/belay/pkg/item"
)

// Template is a compiled parameter value: text with {{ }} in it. It is safe for concurrent use.
type Template struct{ source string }

// Compile compiles a parameter's text, without its leading "=". A syntax error
// is reported when the template is evaluated, as in n8n.
func Compile(source string) *Template { return &Template{source} }

// Eval returns a lone expression's value, and text for anything else.
func (t *Template) Eval(*Scope) (item.Value, error) {
	return nil, errors.New("expressions are not built yet: " + t.source)
}

// Session holds the JavaScript state of one execution. The zero value is ready
// and costs nothing until JavaScript runs.
type Session struct{}

// Close frees what the session holds. The session can be used again afterwards.
func (*Session) Close() {}
