package sandbox

import (
	"math"

	lib "modernc.org/libquickjs"
)

// value is a JavaScript value, as 64-bit builds of the engine lay it out.
type value = lib.TJSValue

const wordSize = 8

var (
	undefined = value{Ftag: lib.EJS_TAG_UNDEFINED}
	null      = value{Ftag: lib.EJS_TAG_NULL}
	exception = value{Ftag: lib.EJS_TAG_EXCEPTION}
)

func isException(v value) bool { return v.Ftag == lib.EJS_TAG_EXCEPTION }

func isMissing(v value) bool { return v.Ftag == lib.EJS_TAG_UNDEFINED || v.Ftag == lib.EJS_TAG_NULL }

func payload(v value) uint64 { return v.Fu.Fuint641 }

func tagged(tag int64, bits uint64) value {
	return value{Fu: lib.TJSValueUnion{Fuint641: bits}, Ftag: tag}
}

func boolean(b bool) value {
	if b {
		return tagged(lib.EJS_TAG_BOOL, 1)
	}
	return tagged(lib.EJS_TAG_BOOL, 0)
}

// integer is for a number that fits in 32 bits.
func integer(n int) value { return tagged(lib.EJS_TAG_INT, uint64(uint32(n))) }

func number(f float64) value {
	if n := int32(f); math.Float64bits(float64(n)) == math.Float64bits(f) {
		return integer(int(n))
	}
	return tagged(lib.EJS_TAG_FLOAT64, math.Float64bits(f))
}

// smallInteger reads a number that the engine keeps in 32 bits, as it does most whole numbers.
func smallInteger(v value) (int, bool) { return int(int32(payload(v))), v.Ftag == lib.EJS_TAG_INT }

func numberOf(v value) (float64, bool) {
	switch v.Ftag {
	case lib.EJS_TAG_INT:
		return float64(int32(payload(v))), true
	case lib.EJS_TAG_FLOAT64:
		return math.Float64frombits(payload(v)), true
	}
	return 0, false
}

func isFinite(n float64) bool { return !math.IsNaN(n) && !math.IsInf(n, 0) }

func (m *Machine) truthy(v value) bool {
	if v.Ftag == lib.EJS_TAG_BOOL || v.Ftag == lib.EJS_TAG_INT {
		return int32(payload(v)) != 0
	}
	return lib.XJS_ToBool(m.tls, m.context, v) != 0
}

// free and unstage may be deferred: they leave alone a heap that an abort has left half changed.
func (m *Machine) free(v value) {
	if v.Ftag >= 0 || m.broken {
		return
	}
	switch header := blockHeader(address(v)); {
	case header.Fref_count > 1:
		header.Fref_count--
	case v.Ftag == lib.EJS_TAG_STRING && !isAtom(v):
		lib.Xjs_free_rt(m.tls, m.runtime, address(v))
	default:
		lib.XFreeValue(m.tls, m.context, v)
	}
}

func (m *Machine) get(object value, key lib.TJSAtom) value {
	if isObject(object) {
		if v, ok := m.peek(object, key); ok {
			return retain(v)
		}
	}
	return lib.XJS_GetPropertyInternal(m.tls, m.context, object, key, object, 0)
}

// stage copies text into the machine's heap, with a NUL after it. The engine
// must not be given Go's memory, which can move with a goroutine's stack.
func (m *Machine) stage(text string) uintptr {
	staged := lib.Xjs_malloc(m.tls, m.context, lib.Tsize_t(len(text)+1))
	room := bytesAt(staged, len(text)+1)
	room[copy(room, text)] = 0
	return staged
}

func (m *Machine) unstage(staged uintptr) {
	if !m.broken {
		lib.Xjs_free(m.tls, m.context, staged)
	}
}

func (m *Machine) newString(text string) value {
	if isASCII(text) && len(text) <= lib.MJS_STRING_LEN_MAX {
		return m.stringOf(chars{raw: text})
	}
	staged := m.stage(text)
	v := lib.XJS_NewStringLen(m.tls, m.context, staged, lib.Tsize_t(len(text)))
	m.unstage(staged)
	return v
}

func (m *Machine) atom(name string) lib.TJSAtom {
	staged := m.stage(name)
	atom := lib.XJS_NewAtomLen(m.tls, m.context, staged, lib.Tsize_t(len(name)))
	m.unstage(staged)
	return atom
}

// text is String(v). Half of a surrogate pair becomes U+FFFD.
func (m *Machine) text(v value) (string, bool) {
	if v.Ftag == lib.EJS_TAG_STRING {
		return charsOf(v).String(), true
	}
	converted := lib.XJS_ToString(m.tls, m.context, v)
	defer m.free(converted)
	text, ok := m.chars(converted)
	return text.String(), ok
}
