package expr

import (
	"errors"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// maxExpression bounds the source of one expression, and with it the depth of its tree.
const maxExpression = 256 << 10

// form is how an expression's result is wanted.
type form bool

const (
	asValue form = false
	// asText has JavaScript print objects, which it does by their own toString.
	asText form = true
)

// expression is the code between {{ and }}.
type expression struct {
	source string
	// invalid says why the source does not parse.
	invalid error
	// direct evaluates it in Go, if it is simple enough.
	direct direct
	// stringified, if set, evaluates the argument of an expression that is one call to JSON.stringify.
	stringified direct
	// function is the source of a JavaScript function that evaluates it.
	function string
	// pure is set if it can change nothing that another expression could see.
	pure    bool
	program program
}

func compileExpression(source string) *expression {
	e := &expression{source: source}
	tree, err := parseExpression(source)
	if err != nil {
		e.invalid = err
		return e
	}
	helpers := realms.catalog().helpers
	e.direct, e.pure = directCompiler{helpers}.value(tree), isPure(tree)
	if e.direct != nil {
		e.stringified = directCompiler{helpers}.stringified(tree)
	}
	e.function = withLastMatch(rewrite(tree, helpers))
	return e
}

func parseExpression(source string) (js.IExpr, error) {
	if len(source) > maxExpression {
		return nil, errors.New("it is longer than the limit of 256 KiB")
	}
	// Parentheses make a leading brace an object and not a block.
	if tree, err := firstExpression("(" + strings.TrimRight(source, "; \t\r\n") + "\n)"); err == nil {
		if group, ok := tree.(*js.GroupExpr); ok {
			return group.X, nil
		}
	}
	return firstExpression(source)
}

func firstExpression(source string) (js.IExpr, error) {
	tree, err := js.Parse(parse.NewInputString(source), js.Options{})
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		return nil, errors.New(syntax.Message)
	} else if err != nil {
		return nil, err
	}
	for _, statement := range tree.List {
		switch statement := statement.(type) {
		case *js.Comment:
		case *js.ExprStmt:
			return statement.Value, nil
		case *js.DirectivePrologueStmt:
			return &js.LiteralExpr{TokenType: js.StringToken, Data: statement.Value}, nil
		default:
			return nil, errors.New("it is a statement, which has no value")
		}
	}
	return nil, errors.New("it is empty")
}

func (e *expression) syntaxError(cause error) error {
	return failure("invalid syntax in %s: %v", excerpt(e.source), cause)
}
