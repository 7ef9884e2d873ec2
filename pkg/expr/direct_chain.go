package expr

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/model/item"
)

// wholeChain compiles a chain of fields and calls, to where a ?. skips.
func (c directCompiler) wholeChain(n js.IExpr) direct {
	chain := c.chain(n)
	if chain == nil || !isOptionalChain(n) {
		return chain
	}
	return func(s *Scope) (item.Value, error) {
		value, err := chain(s)
		if errors.Is(err, errSkipped) {
			return nil, nil
		}
		return value, err
	}
}

func (c directCompiler) chain(n js.IExpr) direct {
	if step, ok := fieldStep(n); ok {
		if known := c.knownField(step); known != nil {
			return known
		}
		return fieldOf(c.chain(step.of), constant(item.String(step.name)), step.optional)
	}
	switch n := n.(type) {
	case *js.CallExpr:
		return c.call(n)
	case *js.IndexExpr:
		if owner := c.chain(n.X); owner != nil {
			return fieldOf(owner, c.value(n.Y), n.Optional)
		}
		return nil
	case *js.DotExpr: // a private or escaped name
		return nil
	}
	return c.value(n)
}

// step is the reading of a field whose name is in the source.
type step struct {
	of       js.IExpr
	name     string
	optional bool
}

func fieldStep(n js.IExpr) (step, bool) {
	switch n := n.(type) {
	case *js.DotExpr:
		name := fieldName(n)
		return step{n.X, name, n.Optional}, name != "" && !strings.ContainsAny(name, `\#`)
	case *js.IndexExpr:
		name, ok := stringLiteral(n.Y)
		return step{n.X, name, n.Optional}, ok
	}
	return step{}, false
}

func stringLiteral(n js.IExpr) (string, bool) {
	quoted, ok := n.(*js.LiteralExpr)
	if !ok || quoted.TokenType != js.StringToken {
		return "", false
	}
	return unescape(string(quoted.Data[1 : len(quoted.Data)-1]))
}

// missing is what reading through null or undefined gives.
func missing(optional bool) error {
	if optional {
		return errSkipped
	}
	return errThrown
}

func fieldOf(owner, key direct, optional bool) direct {
	if owner == nil || key == nil {
		return nil
	}
	return func(s *Scope) (item.Value, error) {
		value, err := owner(s)
		if err != nil {
			return nil, err
		}
		if optional && item.IsMissing(value) {
			return nil, errSkipped
		}
		name, err := key(s)
		if err != nil {
			return nil, err
		}
		return member(value, name)
	}
}

func member(value, key item.Value) (item.Value, error) {
	name, isName := key.(item.String)
	n, isNumber := item.AsNumber(key)
	if !isName && !isNumber {
		return nil, errUnusual
	}
	switch value := value.(type) {
	case nil, item.Null:
		return nil, errThrown
	case *item.Object:
		if found := value.Get(item.Text(key)); found != nil || !isInherited(string(name)) {
			return found, nil
		}
	case item.Array:
		if name == "length" {
			return item.Number(len(value)), nil
		}
		if index, err := strconv.Atoi(string(name)); err == nil && strconv.Itoa(index) == string(name) {
			n, isNumber = item.Number(index), true
		}
		if isNumber {
			if index, ok := position(n, len(value)); ok {
				return value[index], nil
			}
			return nil, nil
		}
	case item.String:
		if name == "length" {
			return item.Number(codeUnits(string(value))), nil
		}
	}
	return nil, errUnusual
}

func position(n item.Number, length int) (int, bool) {
	return int(n), n >= 0 && n < item.Number(length) && item.Number(int(n)) == n
}

func isInherited(name string) bool {
	switch name {
	case "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString", "valueOf":
		return true
	}
	return strings.HasPrefix(name, "__")
}

func codeUnits(text string) int {
	count := 0
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}
