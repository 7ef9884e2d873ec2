package sandbox

import (
	"unicode/utf8"
	"unsafe"

	lib "modernc.org/libquickjs"
)

func stringShortcuts() map[string]shortcut {
	return map[string]shortcut{
		"String.prototype.toLowerCase": onString(letterCase{from: 'A', conversion: 1}.convert),
		"String.prototype.toUpperCase": onString(letterCase{from: 'a', conversion: 0}.convert),
		"String.prototype.charCodeAt":  onString(charCodeAt),
		"String.prototype.slice":       onString(sliceString),
		"String.prototype.substring":   onString(substring),
		"String.prototype.trim":        onString(trim),
		"String.prototype.split":       onString(split),
		"String.prototype.replaceAll":  onString(replaceAll),
		"String.prototype.concat":      concat, // which is also how the engine fills a template
		"String.prototype.indexOf":     searching(func(text, sought chars) value { return integer(text.index(sought, 0)) }),
		"String.prototype.includes":    searching(func(text, sought chars) value { return boolean(text.index(sought, 0) >= 0) }),
		"String.prototype.startsWith": searching(func(text, sought chars) value {
			return boolean(text.slice(0, min(text.length(), sought.length())).equal(sought))
		}),
		"String.prototype.endsWith": searching(func(text, sought chars) value {
			return boolean(text.slice(max(0, text.length()-sought.length()), text.length()).equal(sought))
		}),
		"String": func(m *Machine, _ value, args []value) (value, bool) {
			if isString(argument(args, 0)) {
				return retain(args[0]), true
			}
			return concat(m, argument(args, 0), nil)
		},
	}
}

func onString(method func(m *Machine, text chars, args []value) (value, bool)) shortcut {
	return func(m *Machine, this value, args []value) (value, bool) {
		text, ok := m.chars(this)
		if !ok {
			return undefined, false
		}
		return method(m, text, args)
	}
}

func searching(answer func(text, sought chars) value) shortcut {
	return func(m *Machine, this value, args []value) (value, bool) {
		text, isText := m.chars(this)
		sought, seeksText := m.chars(argument(args, 0))
		if !isText || !seeksText || len(args) > 1 {
			return undefined, false
		}
		return answer(text, sought), true
	}
}

// letterCase is a change of case: of the 26 ASCII letters from one on, and of others by the engine's tables.
type letterCase struct {
	from       byte
	conversion int32
}

func (l letterCase) ascii(c byte) byte {
	if c-l.from < 26 {
		return c ^ 0x20
	}
	return c
}

// eight changes eight ASCII characters at once. Each sum sets a byte's top bit if that is at least some letter.
func (l letterCase) eight(word uint64) uint64 {
	const ones = 0x0101010101010101
	fromFirst := word + ones*uint64(0x80-l.from)
	pastLast := word + ones*uint64(0x80-l.from-26)
	return word ^ (fromFirst&^pastLast&(ones*0x80))>>2
}

func (l letterCase) convert(m *Machine, text chars, _ []value) (value, bool) {
	if text.raw == "" || !text.isASCII() {
		return l.convertUnicode(m, text)
	}
	result, room := m.blankString(len(text.raw), false)
	rest := text.raw
	for ; len(rest) >= 8; rest, room = rest[8:], room[8:] {
		*(*uint64)(unsafe.Pointer(&room[0])) = l.eight(*(*uint64)(unsafe.Pointer(unsafe.StringData(rest))))
	}
	for i := range room {
		room[i] = l.ascii(rest[i])
	}
	return result, true
}

func (l letterCase) convertUnicode(m *Machine, text chars) (value, bool) {
	const room = 4 * lib.MLRE_CC_RES_LEN_MAX
	converted := m.tls.Alloc(room)
	defer m.tls.Free(room)
	b := m.build()
	for i := 0; i < text.length() && !b.full; {
		r, length := text.runeAt(i)
		switch i += length; {
		case r < utf8.RuneSelf:
			b.addUnit(uint16(l.ascii(byte(r))))
		case r == 'Σ': // its lower case depends on its neighbours
			return b.finish(false)
		default:
			for _, part := range unsafe.Slice(at[rune](converted), lib.Xlre_case_conv(m.tls, converted, uint32(r), l.conversion)) {
				b.addRune(part)
			}
		}
	}
	return b.finish(true)
}

func charCodeAt(_ *Machine, text chars, args []value) (value, bool) {
	i, ok := smallInteger(argument(args, 0))
	if !ok || i < 0 || i >= text.length() {
		return undefined, false
	}
	return integer(int(text.at(i))), true
}

// bounds reads the start and end of a range, where they are whole numbers.
func bounds(args []value, length int) (start, end int, ok bool) {
	start, ok = smallInteger(argument(args, 0))
	if !ok || len(args) < 2 {
		return start, length, ok
	}
	end, ok = smallInteger(args[1])
	return start, end, ok
}

func sliceString(m *Machine, text chars, args []value) (value, bool) {
	length := text.length()
	start, end, ok := bounds(args, length)
	if start < 0 {
		start += length
	}
	if end < 0 {
		end += length
	}
	if !ok {
		return undefined, false
	}
	return m.part(text, start, max(start, end))
}

func substring(m *Machine, text chars, args []value) (value, bool) {
	start, end, ok := bounds(args, text.length())
	if !ok {
		return undefined, false
	}
	return m.part(text, min(start, end), max(start, end))
}

// part copies what a text has of a range. It leaves the whole of a long text to the engine, which shares it.
func (m *Machine) part(text chars, start, end int) (value, bool) {
	length := text.length()
	start, end = min(max(start, 0), length), min(max(end, 0), length)
	if end-start == length && length > longText {
		return undefined, false
	}
	return m.stringOf(text.slice(start, end)), true
}

// longText is the length from which a needless copy of a string costs more than a shortcut saves.
const longText = 256

func trim(m *Machine, text chars, _ []value) (value, bool) {
	isSpace := func(unit uint16) bool {
		if unit < utf8.RuneSelf {
			return unit == ' ' || unit-'\t' <= '\r'-'\t'
		}
		return lib.Xlre_is_space_non_ascii(m.tls, uint32(unit)) != 0
	}
	start, end := 0, text.length()
	for start < end && isSpace(text.at(start)) {
		start++
	}
	for start < end && isSpace(text.at(end-1)) {
		end--
	}
	return m.part(text, start, end)
}

func split(m *Machine, text chars, args []value) (value, bool) {
	separator, ok := m.chars(argument(args, 0))
	if !ok || len(args) > 1 {
		return undefined, false
	}
	parts := m.newArray(0)
	if separator.raw == "" {
		for i := range text.length() {
			m.push(parts, m.stringOf(text.slice(i, i+1)))
		}
		return parts, true
	}
	start := 0
	for end := text.index(separator, 0); end >= 0; end = text.index(separator, start) {
		m.push(parts, m.stringOf(text.slice(start, end)))
		start = end + separator.length()
	}
	m.push(parts, m.stringOf(text.slice(start, text.length())))
	return parts, true
}

// literalReplacement reads a replacement that has no patterns such as $1.
func (m *Machine) literalReplacement(v value) (chars, bool) {
	replacement, ok := m.chars(v)
	return replacement, ok && replacement.index(chars{raw: "$"}, 0) < 0
}

func replaceAll(m *Machine, text chars, args []value) (value, bool) {
	sought, seeksText := m.chars(argument(args, 0))
	replacement, isLiteral := m.literalReplacement(argument(args, 1))
	if !seeksText || !isLiteral || sought.raw == "" {
		return undefined, false
	}
	end := text.index(sought, 0)
	if end < 0 {
		return m.part(text, 0, text.length())
	}
	b, start := m.build(), 0
	for ; end >= 0 && !b.full; end = text.index(sought, start) {
		b.add(text.slice(start, end))
		b.add(replacement)
		start = end + sought.length()
	}
	b.add(text.slice(start, text.length()))
	return b.finish(true)
}

// concat leaves long texts to the engine, which links them without copying.
func concat(m *Machine, this value, args []value) (value, bool) {
	const longest = 2 * longText
	b := m.build()
	add := func(v value) bool {
		isLong := v.Ftag == lib.EJS_TAG_STRING_ROPE || v.Ftag == lib.EJS_TAG_STRING && charsOf(v).length() > longest
		return !isLong && b.addPrimitive(v)
	}
	ok := add(this)
	for i := 0; ok && i < len(args); i++ {
		ok = add(args[i])
	}
	return b.finish(ok)
}
