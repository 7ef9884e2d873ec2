package sandbox

import (
	"math"
	"strings"
	"unsafe"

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

func payload(v value) uint64 { return *(*uint64)(unsafe.Pointer(&v)) }

func tagged(tag int64, bits uint64) value {
	v := value{Ftag: tag}
	*(*uint64)(unsafe.Pointer(&v)) = bits
	return v
}

func number(f float64) value {
	if n := int32(f); math.Float64bits(float64(n)) == math.Float64bits(f) {
		return tagged(lib.EJS_TAG_INT, uint64(uint32(n)))
	}
	return tagged(lib.EJS_TAG_FLOAT64, math.Float64bits(f))
}

// free and unstage may be deferred: they leave alone a heap that an abort has left half changed.
func (m *Machine) free(v value) {
	if v.Ftag < 0 && !m.broken {
		lib.XFreeValue(m.tls, m.context, v)
	}
}

func (m *Machine) get(object value, key lib.TJSAtom) value {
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
	size := m.tls.Alloc(wordSize)
	defer m.tls.Free(wordSize)
	start := lib.XJS_ToCStringLen2(m.tls, m.context, size, v, 0)
	if start == 0 {
		return "", false
	}
	text := string(bytesAt(start, *at[int](size)))
	lib.XJS_FreeCString(m.tls, m.context, start)
	return strings.ToValidUTF8(text, "\uFFFD"), true
}
