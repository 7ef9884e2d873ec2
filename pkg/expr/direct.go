package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/model/item"
)

// direct evaluates an expression in Go. It has no effects, so it can give up at any point.
type direct func(*Scope) (item.Value, error)

var (
	// errUnusual leaves the whole expression to JavaScript.
	errUnusual = errors.New("left to JavaScript")
	// errThrown is a read through null or undefined, which makes the whole expression undefined.
	errThrown = errors.New("a field of a missing value")
	// errSkipped passes up a chain that ?. has cut short.
	errSkipped = errors.New("an optional chain was cut short")
)

// directCompiler compiles the forms that Go can evaluate exactly. Its methods return nil for any other.
type directCompiler struct {
	// helpers are the methods that a library answers for.
	helpers map[string]string
}

func (c directCompiler) value(n js.IExpr) direct {
	switch n := n.(type) {
	case *js.GroupExpr:
		return c.value(n.X)
	case *js.LiteralExpr:
		return literalOf(n)
	case *js.Var:
		return variable(globalName(n))
	case *js.DotExpr, *js.IndexExpr, *js.CallExpr:
		return c.wholeChain(n)
	case *js.UnaryExpr:
		return c.unary(n)
	case *js.BinaryExpr:
		return c.binary(n)
	case *js.CondExpr:
		return c.choice(n.Cond, n.X, n.Y)
	case *js.TemplateExpr:
		return c.template(n)
	case *js.ArrayExpr:
		return c.array(n)
	case *js.ObjectExpr:
		return c.object(n)
	}
	return nil
}

// combine compiles a function of the values of several expressions.
func (c directCompiler) combine(operands []js.IExpr, apply func(*Scope, []item.Value) (item.Value, error)) direct {
	compiled := make([]direct, len(operands))
	for i, operand := range operands {
		if compiled[i] = c.value(operand); compiled[i] == nil {
			return nil
		}
	}
	return func(s *Scope) (_ item.Value, err error) {
		values := make([]item.Value, len(compiled))
		for i, operand := range compiled {
			if values[i], err = operand(s); err != nil {
				return nil, err
			}
		}
		return apply(s, values)
	}
}

func constant(v item.Value) direct { return func(*Scope) (item.Value, error) { return v, nil } }

func literalOf(n *js.LiteralExpr) direct {
	source := string(n.Data)
	switch n.TokenType {
	case js.NullToken:
		return constant(item.Null{})
	case js.TrueToken, js.FalseToken:
		return constant(item.Bool(n.TokenType == js.TrueToken))
	case js.DecimalToken, js.IntegerToken:
		if n := plainNumber(source); n != nil {
			return constant(n)
		}
	case js.StringToken:
		if text, ok := unescape(source[1 : len(source)-1]); ok {
			return constant(item.String(text))
		}
	}
	return nil
}

// plainNumber reads a number that JSON could hold, on which Go and JavaScript agree. It returns nil for other text.
func plainNumber(text string) item.Value {
	if text == "" || text[0] != '-' && (text[0] < '0' || text[0] > '9') {
		return nil
	}
	parsed, _ := item.Parse(text)
	return parsed
}

// unescape reads the inside of a string literal that has only the simplest escapes.
func unescape(source string) (string, bool) {
	const letters, meanings = "nrt\\'\"`", "\n\r\t\\'\"`"
	if strings.Contains(source, "\r") { // a template literal would normalise it
		return "", false
	}
	var text strings.Builder
	for {
		before, after, found := strings.Cut(source, `\`)
		if text.WriteString(before); !found {
			return text.String(), true
		}
		if after == "" || strings.IndexByte(letters, after[0]) < 0 {
			return "", false
		}
		text.WriteByte(meanings[strings.IndexByte(letters, after[0])])
		source = after[1:]
	}
}

func (c directCompiler) template(n *js.TemplateExpr) direct {
	if n.Tag != nil {
		return nil
	}
	var operands []js.IExpr
	for _, part := range n.List {
		operands = append(operands, literal(js.StringToken, string(part.Value[:len(part.Value)-1])), part.Expr)
	}
	return c.combine(append(operands, literal(js.StringToken, string(n.Tail))), func(s *Scope, values []item.Value) (item.Value, error) {
		return concatenate(s, values...)
	})
}

// survivesJSON is false of the values that change when they leave JavaScript inside another.
func survivesJSON(v item.Value) bool {
	n, isNumber := v.(item.Number)
	return v != nil && (!isNumber || !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0))
}

func (c directCompiler) array(n *js.ArrayExpr) direct {
	operands := make([]js.IExpr, len(n.List))
	for i, element := range n.List {
		if element.Spread {
			return nil
		}
		operands[i] = element.Value
	}
	return c.combine(operands, func(_ *Scope, values []item.Value) (item.Value, error) {
		for _, v := range values {
			if !survivesJSON(v) {
				return nil, errUnusual
			}
		}
		return item.Array(values), nil
	})
}

func (c directCompiler) object(n *js.ObjectExpr) direct {
	keys, operands := make([]string, len(n.List)), make([]js.IExpr, len(n.List))
	for i, property := range n.List {
		key, ok := propertyKey(property)
		if !ok || key == "__proto__" {
			return nil
		}
		keys[i], operands[i] = key, property.Value
	}
	return c.combine(operands, func(_ *Scope, values []item.Value) (item.Value, error) {
		object := item.NewObject(len(values))
		for i, v := range values {
			if !survivesJSON(v) {
				return nil, errUnusual
			}
			object.Set(keys[i], v)
		}
		return object, nil
	})
}

func propertyKey(property js.Property) (string, bool) {
	if property.Name == nil || property.Name.IsComputed() || property.Init != nil {
		return "", false
	}
	source := string(property.Name.Literal.Data)
	switch kind := property.Name.Literal.TokenType; {
	case kind == js.StringToken:
		return unescape(source[1 : len(source)-1])
	case js.IsNumeric(kind):
		n, err := strconv.Atoi(source)
		return source, err == nil && item.Number(n).String() == source
	}
	return source, !strings.Contains(source, `\`)
}
