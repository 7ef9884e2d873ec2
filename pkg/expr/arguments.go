package expr

import (
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Argument is a value that a tool's expression asks a model for, as $fromAI(name, description, type, default).
type Argument struct {
	Name, Description, Type string
	// Default is nil for an argument that the model must give.
	Default item.Value
}

func isFromAI(name string) bool { return name == "$fromAI" || name == "$fromAi" || name == "$fromai" }

// fromAI is the value of a call of $fromAI.
func fromAI(s *Scope, args arguments) (item.Value, error) {
	if s.Arguments == nil {
		return nil, failure("$fromAI works only in a tool that an agent calls")
	}
	if value := s.Arguments.Get(args.text(0)); !item.IsMissing(value) {
		return value, nil
	}
	return args.value(3), nil
}

// Arguments returns the template's calls of $fromAI. It reads only what is written out, so a computed name is empty.
func (t *Template) Arguments() []Argument {
	search := &argumentSearch{}
	for _, part := range t.parts {
		if e := part.expression; e != nil && strings.Contains(e.source, "$from") {
			if tree, err := parseExpression(e.source); err == nil {
				js.Walk(search, tree)
			}
		}
	}
	return search.found
}

type argumentSearch struct{ found []Argument }

func (*argumentSearch) Exit(js.INode) {}

func (s *argumentSearch) Enter(n js.INode) js.IVisitor {
	if call, ok := n.(*js.CallExpr); ok && isFromAI(globalName(call.X)) {
		var given arguments
		for _, arg := range call.Args.List {
			given = append(given, writtenValue(arg.Value))
		}
		s.found = append(s.found, Argument{given.text(0), given.text(1), strings.ToLower(given.text(2)), given.value(3)})
	}
	return s
}

// writtenValue returns a text, or a value that is written as in JSON. For anything else it returns nil.
func writtenValue(n js.IExpr) item.Value {
	if text, isText := stringLiteral(n); isText {
		return item.String(text)
	}
	if template, ok := n.(*js.TemplateExpr); ok && len(template.List) == 0 {
		quoted := string(template.Tail[1 : len(template.Tail)-1])
		if text, ok := unescape(quoted); ok {
			return item.String(text)
		}
		return item.String(quoted)
	}
	var json strings.Builder
	if written, ok := n.(js.JSONer); !ok || written.JSON(&json) != nil {
		return nil
	}
	value, _ := item.Parse(json.String())
	return value
}
