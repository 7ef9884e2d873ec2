package sandbox

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	lib "modernc.org/libquickjs"
)

const (
	stringHeader = unsafe.Sizeof(lib.TJSString{})
	wideString   = 1 << 31
)

// chars is text as the engine keeps it: a byte for each code unit, or two if it is wide.
// It is often a view of the engine's heap, and valid only as long as its string.
type chars struct {
	raw  string
	wide bool
}

// charsOf views a string that is in one piece.
func charsOf(v value) chars {
	header := at[lib.TJSString](address(v)).F__ccgo0
	size := int(header&^wideString) << (header >> 31)
	return chars{unsafe.String(at[byte](address(v)+stringHeader), size), header&wideString != 0}
}

// chars views any string. It reports false for another kind of value.
func (m *Machine) chars(v value) (chars, bool) {
	if v.Ftag == lib.EJS_TAG_STRING {
		return charsOf(v), true
	}
	return m.ropeChars(v)
}

// ropeChars has the engine join the pieces of a long concatenation, which it then keeps as the first piece.
func (m *Machine) ropeChars(v value) (chars, bool) {
	if v.Ftag != lib.EJS_TAG_STRING_ROPE {
		return chars{}, false
	}
	joined := lib.XJS_ToString(m.tls, m.context, v)
	kept := at[lib.TJSStringRope](address(v)).Fleft
	m.free(joined)
	if joined.Ftag != lib.EJS_TAG_STRING || address(kept) != address(joined) {
		return chars{}, false
	}
	return charsOf(kept), true
}

func isString(v value) bool { return v.Ftag == lib.EJS_TAG_STRING || v.Ftag == lib.EJS_TAG_STRING_ROPE }

func isDigit(unit uint16) bool { return unit-'0' <= 9 }

func (c chars) length() int {
	if c.wide {
		return len(c.raw) / 2
	}
	return len(c.raw)
}

// at relies on every 64-bit platform that Belay builds for being little-endian.
func (c chars) at(i int) uint16 {
	if c.wide {
		return uint16(c.raw[2*i]) | uint16(c.raw[2*i+1])<<8
	}
	return uint16(c.raw[i])
}

// runeAt returns the code point at a position, which may be half of a surrogate pair, and its length.
func (c chars) runeAt(i int) (r rune, length int) {
	r = rune(c.at(i))
	if utf16.IsSurrogate(r) && i+1 < c.length() {
		if pair := utf16.DecodeRune(r, rune(c.at(i+1))); pair != utf8.RuneError {
			return pair, 2
		}
	}
	return r, 1
}

func (c chars) slice(start, end int) chars {
	if c.wide {
		return chars{c.raw[2*start : 2*end], true}
	}
	return chars{c.raw[start:end], false}
}

func (c chars) isASCII() bool { return !c.wide && isASCII(c.raw) }

func isASCII(text string) bool {
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		seen |= *(*uint64)(unsafe.Pointer(unsafe.StringData(text)))
	}
	for i := range len(text) {
		seen |= uint64(text[i])
	}
	return seen&0x8080808080808080 == 0
}

// needsWidth reports whether a code unit is too large for a byte.
func (c chars) needsWidth() bool {
	for i := 1; c.wide && i < len(c.raw); i += 2 {
		if c.raw[i] != 0 {
			return true
		}
	}
	return false
}

func (c chars) equal(other chars) bool {
	if c.wide == other.wide {
		return c.raw == other.raw
	}
	return c.length() == other.length() && c.compare(other) == 0
}

// compare orders by code units.
func (c chars) compare(other chars) int {
	if !c.wide && !other.wide {
		return strings.Compare(c.raw, other.raw)
	}
	for i := range min(c.length(), other.length()) {
		if difference := int(c.at(i)) - int(other.at(i)); difference != 0 {
			return difference
		}
	}
	return c.length() - other.length()
}

// index finds the first occurrence at or after a position, or gives -1.
func (c chars) index(sought chars, from int) int {
	if !c.wide && !sought.wide {
		if found := strings.Index(c.raw[from:], sought.raw); found >= 0 {
			return from + found
		}
		return -1
	}
	length := sought.length()
	if length == 0 {
		return from
	}
	for first, last := sought.at(0), c.length()-length; from <= last; from++ {
		if c.at(from) == first && c.slice(from, from+length).equal(sought) {
			return from
		}
	}
	return -1
}

// String returns a copy in UTF-8. A run of halves of surrogate pairs becomes one U+FFFD.
func (c chars) String() string {
	if c.isASCII() {
		return strings.Clone(c.raw)
	}
	var text strings.Builder
	text.Grow(c.length() + c.length()/4)
	for i, afterHalf := 0, false; i < c.length(); {
		r, length := c.runeAt(i)
		isHalf := utf16.IsSurrogate(r)
		if !isHalf || !afterHalf {
			text.WriteRune(r)
		}
		i, afterHalf = i+length, isHalf
	}
	return text.String()
}

// blankString makes a string, and returns the bytes that the caller must fill.
func (m *Machine) blankString(length int, wide bool) (value, []byte) {
	size, header, terminator := length, uint32(length), 1
	if wide {
		size, header, terminator = 2*length, header|wideString, 0
	}
	block := m.allocate(stringHeader + uintptr(size+terminator))
	blockHeader(block).Fref_count = 1
	*at[lib.TJSString](block) = lib.TJSString{F__ccgo0: header}
	if !wide {
		*at[byte](block + stringHeader + uintptr(size)) = 0
	}
	return tagged(lib.EJS_TAG_STRING, uint64(block)), bytesAt(block+stringHeader, size)
}

// stringOf copies text into a new string, which is wide only if it must be.
func (m *Machine) stringOf(c chars) value {
	if c.raw == "" {
		return retain(m.atomValue(lib.EJS_ATOM_empty_string))
	}
	wide := c.needsWidth()
	v, room := m.blankString(c.length(), wide)
	if wide == c.wide {
		copy(room, c.raw)
		return v
	}
	for i := range room {
		room[i] = c.raw[2*i]
	}
	return v
}
