package expr

import (
	"math"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

func (c directCompiler) unary(n *js.UnaryExpr) direct {
	var apply func(item.Value) (item.Value, error)
	switch n.Op {
	case js.NotToken:
		apply = func(v item.Value) (item.Value, error) { return item.Bool(!item.Truthy(v)), nil }
	case js.NegToken:
		apply = negate
	case js.PosToken:
		apply = asNumber
	case js.TypeofToken:
		apply = typeOf
	}
	return c.mapped(n.X, apply)
}

// mapped compiles a function of one value.
func (c directCompiler) mapped(n js.IExpr, apply func(item.Value) (item.Value, error)) direct {
	if apply == nil {
		return nil
	}
	operand := c.value(n)
	if operand == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		value, err := operand(s)
		if err != nil {
			return nil, err
		}
		return apply(value)
	}
}

func typeOf(v item.Value) (item.Value, error) {
	switch v.(type) {
	case item.Null, item.Array:
		return item.String("object"), nil
	}
	return item.String(item.TypeName(v)), nil
}

func numeric(apply func(float64) float64) func(item.Value) (item.Value, error) {
	return func(v item.Value) (item.Value, error) {
		if f, ok := toNumber(v); ok {
			return item.Number(apply(f)), nil
		}
		return nil, errUnusual
	}
}

// asNumber is Number(v). An integer is a number already, and keeps its digits.
func asNumber(v item.Value) (item.Value, error) {
	if integer, ok := v.(item.Integer); ok {
		return integer, nil
	}
	return numeric(func(f float64) float64 { return f })(v)
}

func negate(v item.Value) (item.Value, error) {
	if integer, ok := v.(item.Integer); ok {
		return integer.Negated(), nil
	}
	return numeric(func(f float64) float64 { return -f })(v)
}

func toNumber(v item.Value) (float64, bool) {
	switch v := v.(type) {
	case nil:
		return math.NaN(), true
	case item.Null:
		return 0, true
	case item.String:
		n, ok := item.AsNumber(plainNumber(string(v)))
		return float64(n), ok
	}
	n, ok := item.AsNumber(v)
	return float64(n), ok
}

func isPrimitive(v item.Value) bool {
	switch v.(type) {
	case item.Array, *item.Object:
		return false
	}
	return true
}

// concatenate joins String(v) of primitive values.
func concatenate(s *Scope, values ...item.Value) (item.Value, error) {
	var text strings.Builder
	for _, v := range values {
		switch {
		case !isPrimitive(v) || s.tooLarge(text.Len()):
			return nil, errUnusual
		case item.IsMissing(v):
			text.WriteString(item.TypeName(v))
		default:
			text.WriteString(item.Text(v))
		}
	}
	return item.String(text.String()), nil
}

func (c directCompiler) choice(condition, then, otherwise js.IExpr) direct {
	test, yes, no := c.value(condition), c.value(then), c.value(otherwise)
	if test == nil || yes == nil || no == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		switch value, err := test(s); {
		case err != nil:
			return nil, err
		case item.Truthy(value):
			return yes(s)
		}
		return no(s)
	}
}

func (c directCompiler) binary(n *js.BinaryExpr) direct {
	decides, apply := shortCircuit(n.Op), operator(n.Op)
	if decides == nil && apply == nil {
		return nil
	}
	left, right := c.value(n.X), c.value(n.Y)
	if left == nil || right == nil {
		return nil
	}
	if apply != nil && (isConversion(n.X) || isConversion(n.Y)) {
		apply = withoutIntegers(apply)
	}
	return func(s *Scope) (item.Value, error) {
		a, err := left(s)
		if err != nil || decides != nil && decides(a) {
			return a, err
		}
		b, err := right(s)
		if err != nil || decides != nil {
			return b, err
		}
		return apply(s, a, b)
	}
}

// isConversion recognises Number(v) and +v, which round the digits in a text.
func isConversion(n js.IExpr) bool {
	switch n := n.(type) {
	case *js.CallExpr:
		return globalName(n.X) == "Number"
	case *js.UnaryExpr:
		return n.Op == js.PosToken
	}
	return false
}

// withoutIntegers leaves an integer to JavaScript, which rounds it as the other side was rounded.
func withoutIntegers(apply binaryFunc) binaryFunc {
	return func(s *Scope, a, b item.Value) (item.Value, error) {
		_, isA := a.(item.Integer)
		_, isB := b.(item.Integer)
		if isA != isB {
			return nil, errUnusual
		}
		return apply(s, a, b)
	}
}

// shortCircuit returns the test by which an operator stops at its left side.
func shortCircuit(op js.TokenType) func(item.Value) bool {
	switch op {
	case js.OrToken:
		return item.Truthy
	case js.AndToken:
		return func(v item.Value) bool { return !item.Truthy(v) }
	case js.NullishToken:
		return func(v item.Value) bool { return !item.IsMissing(v) }
	}
	return nil
}

type binaryFunc func(s *Scope, a, b item.Value) (item.Value, error)

func operator(op js.TokenType) binaryFunc {
	switch op {
	case js.AddToken:
		return addition()
	case js.SubToken:
		return arithmetic(func(a, b float64) float64 { return a - b })
	case js.MulToken:
		return arithmetic(func(a, b float64) float64 { return a * b })
	case js.DivToken:
		return arithmetic(func(a, b float64) float64 { return a / b })
	case js.ModToken:
		return arithmetic(math.Mod)
	case js.LtToken:
		return comparison(func(order int) bool { return order < 0 })
	case js.LtEqToken:
		return comparison(func(order int) bool { return order <= 0 })
	case js.GtToken:
		return comparison(func(order int) bool { return order > 0 })
	case js.GtEqToken:
		return comparison(func(order int) bool { return order >= 0 })
	case js.EqEqEqToken, js.NotEqEqToken:
		return equality(strictlyEqual, op == js.EqEqEqToken)
	case js.EqEqToken, js.NotEqToken:
		return equality(looselyEqual, op == js.EqEqToken)
	}
	return nil
}

func isText(v item.Value) bool {
	_, ok := v.(item.String)
	return ok
}

func addition() binaryFunc {
	sum := arithmetic(func(a, b float64) float64 { return a + b })
	return func(s *Scope, a, b item.Value) (item.Value, error) {
		if isText(a) || isText(b) {
			return concatenate(s, a, b)
		}
		return sum(s, a, b)
	}
}

func arithmetic(apply func(a, b float64) float64) binaryFunc {
	return func(_ *Scope, a, b item.Value) (item.Value, error) {
		x, isX := toNumber(a)
		y, isY := toNumber(b)
		if !isX || !isY {
			return nil, errUnusual
		}
		return item.Number(apply(x, y)), nil
	}
}

func areNumeric(a, b item.Value) bool {
	_, isX := toNumber(a)
	_, isY := toNumber(b)
	return isX && isY
}

func comparison(holds func(order int) bool) binaryFunc {
	return func(_ *Scope, a, b item.Value) (item.Value, error) {
		if !areNumeric(a, b) || isText(a) && isText(b) {
			return nil, errUnusual
		}
		order, ordered := field.Compare(a, b)
		return item.Bool(ordered && holds(order)), nil
	}
}

func equality(compare func(a, b item.Value) (equal, known bool), wanted bool) binaryFunc {
	return func(_ *Scope, a, b item.Value) (item.Value, error) {
		if equal, known := compare(a, b); known {
			return item.Bool(equal == wanted), nil
		}
		return nil, errUnusual
	}
}

func strictlyEqual(a, b item.Value) (equal, known bool) {
	if !isPrimitive(a) && !isPrimitive(b) {
		return false, false
	}
	return a == b, true
}

func looselyEqual(a, b item.Value) (equal, known bool) {
	switch {
	case item.IsMissing(a) || item.IsMissing(b):
		return item.IsMissing(a) && item.IsMissing(b), true
	case item.TypeName(a) == item.TypeName(b):
		return strictlyEqual(a, b)
	}
	if !areNumeric(a, b) {
		return false, false
	}
	order, ordered := field.Compare(a, b)
	return ordered && order == 0, true
}
