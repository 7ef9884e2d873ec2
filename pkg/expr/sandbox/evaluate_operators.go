package sandbox

import (
	"math"
	"slices"
	"unsafe"

	lib "modernc.org/libquickjs"
)

// property is v[key], for a key that is no index.
func (m *Machine) property(v value, key lib.TJSAtom) (value, bool) {
	switch {
	case key&indexAtom != 0:
		return undefined, false
	case isObject(v):
		return m.peek(v, key)
	case isString(v) && key != lib.EJS_ATOM_length:
		return m.peek(m.prototypeOf(lib.EJS_CLASS_STRING), key)
	case v.Ftag == lib.EJS_TAG_STRING:
		return integer(charsOf(v).length()), true
	case v.Ftag == lib.EJS_TAG_INT || v.Ftag == lib.EJS_TAG_FLOAT64:
		return m.peek(m.prototypeOf(lib.EJS_CLASS_NUMBER), key)
	}
	return undefined, false
}

// element is v[key].
func (m *Machine) element(v, key value) (value, bool) {
	index, isInteger := smallInteger(key)
	if elements, ok := elementsOf(v); ok && isInteger && uint(index) < uint(len(elements)) {
		return elements[index], true
	}
	if v.Ftag == lib.EJS_TAG_STRING && isInteger && uint(index) < uint(charsOf(v).length()) {
		return m.own(m.stringOf(charsOf(v).slice(index, index+1)), true)
	}
	if !isObject(v) || !isInteger && !isString(key) {
		return undefined, false
	}
	atom := lib.XJS_ValueToAtom(m.tls, m.context, key)
	found, ok := m.peek(v, atom)
	lib.XJS_FreeAtom(m.tls, m.context, atom)
	return found, ok
}

// callHarmless calls a built-in that runs no JavaScript and changes nothing.
func (m *Machine) callHarmless(function, this value, args []value) (value, bool) {
	if !hasClass(function, lib.EJS_CLASS_C_FUNCTION) {
		return undefined, false
	}
	known := m.builtIns.find(function)
	if known.shortcut != nil && !known.takesCallback {
		if result, ok := known.shortcut(m, this, args); ok {
			return m.own(result, true)
		}
	}
	if !known.harmless || known.convertsThis && isObject(this) || slices.ContainsFunc(args, isObject) {
		return undefined, false
	}
	size := (len(args) + 1) * int(valueSize)
	argv := m.tls.Alloc(size)
	copy(unsafe.Slice(at[value](argv), len(args)), args)
	result := m.engineCall(m.tls, m.context, function, this, int32(len(args)), argv, 0)
	m.tls.Free(size)
	if isException(result) {
		return m.keepIf(lib.XJS_GetException(m.tls, m.context), false)
	}
	return m.own(result, true)
}

func (m *Machine) unary(op int, v value) (value, bool) {
	switch op {
	case lib.EOP_lnot:
		return boolean(!m.truthy(v)), true
	case lib.EOP_is_undefined_or_null:
		return boolean(isMissing(v)), true
	case lib.EOP_is_null:
		return boolean(v.Ftag == lib.EJS_TAG_NULL), true
	case lib.EOP_is_undefined, lib.EOP_typeof_is_undefined:
		return boolean(v.Ftag == lib.EJS_TAG_UNDEFINED), true
	case lib.EOP_neg:
		n, ok := numberOf(v)
		return number(-n), ok
	}
	name, ok := typeName(v)
	return m.atomValue(name), ok
}

func typeName(v value) (lib.TJSAtom, bool) {
	switch _, isNumber := numberOf(v); {
	case isNumber:
		return lib.EJS_ATOM_number, true
	case isString(v):
		return lib.EJS_ATOM_string, true
	case v.Ftag == lib.EJS_TAG_BOOL:
		return lib.EJS_ATOM_boolean, true
	case v.Ftag == lib.EJS_TAG_UNDEFINED:
		return lib.EJS_ATOM_undefined, true
	}
	return lib.EJS_ATOM_object, v.Ftag == lib.EJS_TAG_NULL || hasClass(v, lib.EJS_CLASS_OBJECT) || hasClass(v, lib.EJS_CLASS_ARRAY)
}

// binary takes the operands that need no conversion.
func (m *Machine) binary(op int, a, b value) (value, bool) {
	x, firstIsNumber := numberOf(a)
	y, secondIsNumber := numberOf(b)
	switch {
	case firstIsNumber && secondIsNumber:
		return arithmetic(op, x, y), true
	case op == lib.EOP_add:
		if !isString(a) && !isString(b) {
			return undefined, false
		}
		return m.own(concat(m, a, []value{b}))
	case (op == lib.EOP_eq || op == lib.EOP_neq) && (isMissing(a) || isMissing(b)):
		return boolean((isMissing(a) && isMissing(b)) == (op == lib.EOP_eq)), true
	}
	first, firstIsText := m.chars(a)
	second, secondIsText := m.chars(b)
	result := arithmetic(op, float64(first.compare(second)), 0)
	return result, firstIsText && secondIsText && result.Ftag == lib.EJS_TAG_BOOL
}

func arithmetic(op int, x, y float64) value {
	switch op {
	case lib.EOP_eq:
		return boolean(x == y)
	case lib.EOP_neq:
		return boolean(x != y)
	case lib.EOP_lt:
		return boolean(x < y)
	case lib.EOP_lte:
		return boolean(x <= y)
	case lib.EOP_gt:
		return boolean(x > y)
	case lib.EOP_gte:
		return boolean(x >= y)
	case lib.EOP_add:
		return number(x + y)
	case lib.EOP_sub:
		return number(x - y)
	case lib.EOP_mul:
		return number(x * y)
	case lib.EOP_div:
		return number(x / y)
	}
	return number(math.Mod(x, y))
}
