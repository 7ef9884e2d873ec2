// Package item holds the data that flows between nodes: JSON values that keep
// JavaScript's key order, and items that know where they came from.
//
// A value is shared by every node that sees it, so it must not change once it
// has been emitted. Clone an object before you set a field on it.
package item

import (
	"math"
	"slices"
	"strings"
)

// Value is one of Null, Bool, Number, Integer, String, Array and *Object.
// A nil Value is JavaScript's undefined.
type Value interface{ isValue() }

type (
	// Null is JSON's null.
	Null struct{}
	// Bool is true or false.
	Bool bool
	// Number is a JavaScript number, which may be NaN or infinite.
	Number float64
	// String is text in UTF-8.
	String string
	// Array is a list.
	Array []Value
)

func (Null) isValue()    {}
func (Bool) isValue()    {}
func (Number) isValue()  {}
func (String) isValue()  {}
func (Array) isValue()   {}
func (*Object) isValue() {}

// TypeName names the kind of v for error messages.
func TypeName(v Value) string {
	switch v.(type) {
	case Null:
		return "null"
	case Bool:
		return "boolean"
	case Number, Integer:
		return "number"
	case String:
		return "string"
	case Array:
		return "array"
	case *Object:
		return "object"
	}
	return "undefined"
}

// IsMissing reports whether v is null or undefined.
func IsMissing(v Value) bool { return v == nil || v == Null{} }

// Truthy is JavaScript's Boolean(v).
func Truthy(v Value) bool {
	switch v := v.(type) {
	case nil, Null:
		return false
	case Bool:
		return bool(v)
	case Number:
		return v != 0 && !math.IsNaN(float64(v))
	case String:
		return v != ""
	}
	return true
}

// Text is JavaScript's String(v), except that null and undefined give "".
func Text(v Value) string {
	switch v := v.(type) {
	case String:
		return string(v)
	case Number:
		return v.String()
	case Integer:
		return v.digits
	case Bool:
		if v {
			return "true"
		}
		return "false"
	case Array:
		parts := make([]string, len(v))
		for i, element := range v {
			parts[i] = Text(element)
		}
		return strings.Join(parts, ",")
	case *Object:
		return "[object Object]"
	}
	return ""
}

// Equal compares two values deeply. The order of keys does not count.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case Array:
		b, ok := b.(Array)
		if !ok || len(a) != len(b) {
			return false
		}
		for i := range a {
			if !Equal(a[i], b[i]) {
				return false
			}
		}
		return true
	case *Object:
		b, ok := b.(*Object)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for key, value := range a.All() {
			if !b.Has(key) || !Equal(value, b.Get(key)) {
				return false
			}
		}
		return true
	}
	return a == b
}

// Identical is Equal where the order of keys counts. It is quick on the parts that two values share.
func Identical(a, b Value) bool {
	switch a := a.(type) {
	case Array:
		b, ok := b.(Array)
		isShared := len(a) == len(b) && len(a) > 0 && &a[0] == &b[0]
		return ok && (isShared || slices.EqualFunc(a, b, Identical))
	case *Object:
		b, ok := b.(*Object)
		isSameField := func(a, b Field) bool { return a.Key == b.Key && Identical(a.Value, b.Value) }
		return ok && (a == b || slices.EqualFunc(a.Fields(), b.Fields(), isSameField))
	}
	return a == b
}

// At follows object keys from v. It returns nil where the path ends early.
func At(v Value, keys ...string) Value {
	for _, key := range keys {
		v = AsObject(v).Get(key)
	}
	return v
}

// AsObject returns v if it is an object, and otherwise nil, which reads as empty.
func AsObject(v Value) *Object {
	object, _ := v.(*Object)
	return object
}

// AsArray returns v if it is an array, and otherwise nil.
func AsArray(v Value) Array {
	array, _ := v.(Array)
	return array
}

// Footprint estimates the bytes of memory that v holds, counting a shared part
// each time it appears. It stops soon after it passes limit, and takes a value
// too deep for ParseStored to be endless.
func Footprint(v Value, limit int) int { return footprint(v, limit, 0) }

func footprint(v Value, limit, depth int) int {
	if depth >= maxStoredDepth {
		return limit + 1
	}
	size := 16
	switch v := v.(type) {
	case String:
		size += len(v)
	case Integer:
		size += len(v.digits)
	case Array:
		for i := 0; i < len(v) && size <= limit; i++ {
			size += 16 + footprint(v[i], limit-size, depth+1)
		}
	case *Object:
		size += 32
		for i := 0; i < v.Len() && size <= limit; i++ {
			size += 32 + len(v.fields[i].Key) + footprint(v.fields[i].Value, limit-size, depth+1)
		}
	}
	return size
}
