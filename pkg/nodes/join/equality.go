package join

import (
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Equality says when two values count as the same.
type Equality int

const (
	// Exact is deep equality.
	Exact Equality = iota
	// Fuzzy also equates a number, array or object with its text, a boolean with
	// its name and with 1 or 0, and null, "" and [] with each other. It is not transitive.
	Fuzzy
	// FuzzyZero is Fuzzy, and also equates null with 0 and "0".
	FuzzyZero
)

// Holds reports whether a and b count as the same.
func (e Equality) Holds(a, b item.Value) bool {
	if e == Exact || item.TypeName(a) == item.TypeName(b) {
		return item.Equal(a, b)
	}
	return e.standsFor(a, b) || e.standsFor(b, a)
}

// standsFor reports whether other, which has another type, is a way to write value.
func (e Equality) standsFor(value, other item.Value) bool {
	text, isText := other.(item.String)
	switch value := value.(type) {
	case nil:
		return isNothing(other)
	case item.Null:
		return isNothing(other) || e == FuzzyZero && isDigit(other, 0)
	case item.Number, item.Integer:
		return isText && item.Text(value) == string(text)
	case item.Bool:
		return isText && strings.EqualFold(string(text), item.Text(value)) || isDigit(other, item.Number(field.Number(value)))
	case item.Array, *item.Object:
		return isText && item.Equal(value, parsed(text)) || isNothing(value) && isNothing(other)
	}
	return false
}

// class returns a value that is the same for any two that are fuzzily equal, and for few others.
func class(value item.Value) item.Value {
	switch value := value.(type) {
	case item.Number, item.Integer, item.Bool:
		return class(item.String(item.Text(value)))
	case item.String:
		switch {
		case isDigit(value, 1) || strings.EqualFold(string(value), "true"):
			return item.Bool(true)
		case isDigit(value, 0) || strings.EqualFold(string(value), "false"):
			return item.Null{}
		}
		if composite := parsed(value); composite != nil {
			return class(composite)
		}
	}
	if isNothing(value) {
		return item.Null{}
	}
	return value
}

// parsed returns the array or object that text spells, or nil.
func parsed(text item.String) item.Value {
	if trimmed := strings.TrimSpace(string(text)); strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{") {
		if value, err := item.Parse(trimmed); err == nil {
			return value
		}
	}
	return nil
}

func isNothing(value item.Value) bool { return item.IsMissing(value) || field.IsBlank(value) }

func isDigit(value item.Value, digit item.Number) bool {
	return value == digit || value == item.String(digit.String())
}
