package sandbox

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf16"
	"unsafe"

	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

// keptScratch is the largest buffer that a machine keeps between two strings.
const keptScratch = 16 << 10

// builder assembles a string in Go's memory. A machine has one, so no JavaScript may run meanwhile.
type builder struct {
	machine *Machine
	raw     []byte
	wide    bool
	// full is set once the text would come near a limit. The engine's own code then decides.
	full bool
}

func (m *Machine) build() *builder {
	b := &m.builder
	b.machine, b.raw, b.wide, b.full = m, b.raw[:0], false, false
	return b
}

// reserve reports whether so many more bytes may be appended.
func (b *builder) reserve(bytes int) bool { return len(b.raw)+bytes <= cap(b.raw) || b.grow(bytes) }

func (b *builder) grow(bytes int) bool {
	size := max(2*cap(b.raw), len(b.raw)+bytes)
	// The finished string is a second copy.
	if b.full = b.full || size > lib.MJS_STRING_LEN_MAX/2 || !b.machine.affords(2*size); !b.full {
		b.raw = slices.Grow(b.raw, size-len(b.raw))
	}
	return !b.full
}

func (b *builder) widen() {
	length := len(b.raw)
	if !b.reserve(length) {
		return
	}
	b.raw, b.wide = b.raw[:2*length], true
	for i := length - 1; i >= 0; i-- {
		b.raw[2*i], b.raw[2*i+1] = b.raw[i], 0
	}
}

func (b *builder) add(c chars) {
	if c.wide && !b.wide {
		b.widen()
	}
	switch {
	case c.wide == b.wide && b.reserve(len(c.raw)):
		b.raw = append(b.raw, c.raw...)
	case c.wide != b.wide && b.reserve(2*len(c.raw)):
		for i := range len(c.raw) {
			b.raw = append(b.raw, c.raw[i], 0)
		}
	}
}

func (b *builder) addASCII(text string) { b.add(chars{raw: text}) }

func (b *builder) addUnit(unit uint16) {
	if unit > math.MaxUint8 && !b.wide {
		b.widen()
	}
	if !b.reserve(2) {
		return
	}
	if b.raw = append(b.raw, byte(unit)); b.wide {
		b.raw = append(b.raw, byte(unit>>8))
	}
}

func (b *builder) addRune(r rune) {
	if r > math.MaxUint16 {
		var first rune
		first, r = utf16.EncodeRune(r)
		b.addUnit(uint16(first))
	}
	b.addUnit(uint16(r))
}

// addFinite adds a number as String(n) writes it.
func (b *builder) addFinite(n float64) {
	digits := b.machine.digits[:0]
	if whole := int32(n); float64(whole) == n {
		digits = strconv.AppendInt(digits, int64(whole), 10)
	} else {
		digits = item.AppendJSON(digits, item.Number(n))
	}
	b.addASCII(unsafe.String(unsafe.SliceData(digits), len(digits)))
}

// addPrimitive adds String(v) for a string or a finite number, and reports false for anything else.
func (b *builder) addPrimitive(v value) bool {
	if text, ok := b.machine.chars(v); ok {
		b.add(text)
		return true
	}
	n, ok := numberOf(v)
	if ok = ok && isFinite(n); ok {
		b.addFinite(n)
	}
	return ok
}

// chars is valid until the builder is next used.
func (b *builder) chars() chars {
	return chars{unsafe.String(unsafe.SliceData(b.raw), len(b.raw)), b.wide}
}

// finish ends every use of the builder. It returns the string, unless the caller has given up or the builder is full.
func (b *builder) finish(ok bool) (value, bool) {
	text := b.chars()
	if cap(b.raw) > keptScratch {
		b.raw = nil
	}
	if !ok || b.full {
		return undefined, false
	}
	return b.machine.stringOf(text), true
}
