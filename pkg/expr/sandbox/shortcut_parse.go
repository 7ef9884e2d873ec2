package sandbox

import (
	"strconv"
	"strings"
)

// maxJSONDepth is how deep the shortcuts follow JSON. It also ends the search of a circular value.
const maxJSONDepth = 128

// jsonReader reads JSON into the engine's values. Its methods report false for an error, which the engine words.
type jsonReader struct {
	machine  *Machine
	text     chars
	position int
}

func parseJSON(m *Machine, _ value, args []value) (value, bool) {
	text, ok := m.chars(argument(args, 0))
	if !ok || len(args) > 1 {
		return undefined, false
	}
	r := jsonReader{machine: m, text: text}
	v, ok := r.value(0)
	r.skipSpace()
	return m.keepIf(v, ok && r.position == text.length())
}

// keepIf frees a result that is given up.
func (m *Machine) keepIf(v value, ok bool) (value, bool) {
	if !ok {
		m.free(v)
		return undefined, false
	}
	return v, true
}

// next gives 0 at the end, which is no part of any token.
func (r *jsonReader) next() uint16 {
	if r.position < r.text.length() {
		return r.text.at(r.position)
	}
	return 0
}

func (r *jsonReader) take(unit uint16) bool {
	if r.next() != unit {
		return false
	}
	r.position++
	return true
}

// skipSpace returns what follows the space.
func (r *jsonReader) skipSpace() uint16 {
	for ; ; r.position++ {
		if unit := r.next(); unit > ' ' || unit != ' ' && unit != '\n' && unit != '\r' && unit != '\t' {
			return unit
		}
	}
}

func (r *jsonReader) takeAfterSpace(unit uint16) bool { return r.skipSpace() == unit && r.take(unit) }

func (r *jsonReader) value(depth int) (value, bool) {
	r.machine.tick()
	switch unit := r.skipSpace(); {
	case depth > maxJSONDepth:
		return undefined, false
	case unit == '"':
		return r.string()
	case unit == '{':
		return r.object(depth + 1)
	case unit == '[':
		return r.array(depth + 1)
	case unit == 't':
		return boolean(true), r.word("true")
	case unit == 'f':
		return boolean(false), r.word("false")
	case unit == 'n':
		return null, r.word("null")
	}
	return r.number()
}

func (r *jsonReader) word(word string) bool {
	for i := range len(word) {
		if !r.take(uint16(word[i])) {
			return false
		}
	}
	return true
}

func (r *jsonReader) array(depth int) (value, bool) {
	r.position++
	array := r.machine.newArray(0)
	if r.takeAfterSpace(']') {
		return array, true
	}
	for {
		element, ok := r.value(depth)
		r.machine.push(array, element)
		if !ok || !r.takeAfterSpace(',') {
			return r.machine.keepIf(array, ok && r.take(']'))
		}
	}
}

func (r *jsonReader) object(depth int) (value, bool) {
	r.position++
	fields := r.machine.newRecord()
	if r.takeAfterSpace('}') {
		return fields.object(), true
	}
	for {
		if ok := r.field(&fields, depth); !ok || !r.takeAfterSpace(',') {
			return r.machine.keepIf(fields.object(), ok && r.take('}'))
		}
	}
}

func (r *jsonReader) field(fields *record, depth int) bool {
	if r.skipSpace() != '"' {
		return false
	}
	key, ok := r.plainRun()
	if !ok {
		b := r.machine.build()
		if ok = r.unescape(b, key) && len(b.raw) <= longText; ok {
			key = chars{strings.Clone(b.chars().raw), b.wide}
		}
		b.finish(false)
	}
	if !ok || !r.takeAfterSpace(':') {
		return false
	}
	v, ok := r.value(depth)
	fields.add(key, v)
	return ok
}

func (r *jsonReader) string() (value, bool) {
	text, ended := r.plainRun()
	if ended {
		return r.machine.stringOf(text), true
	}
	b := r.machine.build()
	return b.finish(r.unescape(b, text))
}

// plainRun steps over one character, and reads up to an escape or through the end of a string.
func (r *jsonReader) plainRun() (text chars, ended bool) {
	start := r.position + 1
	r.position = endOfPlain(r.text, start)
	return r.text.slice(start, r.position), r.take('"')
}

// endOfPlain finds the next character that a JSON string cannot hold as it is.
func endOfPlain(text chars, i int) int {
	if !text.wide {
		for raw := text.raw; i < len(raw) && isPlain(uint16(raw[i])); {
			i++
		}
		return i
	}
	for i < text.length() && isPlain(text.at(i)) {
		i++
	}
	return i
}

func isPlain(unit uint16) bool { return unit >= ' ' && unit != '"' && unit != '\\' }

// The characters that JSON writes as a backslash and a letter, and those letters.
const (
	escapedUnits  = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
)

// unescape reads the rest of a string, from an escape on.
func (r *jsonReader) unescape(b *builder, run chars) bool {
	for ended := false; !b.full; run, ended = r.plainRun() {
		if b.add(run); ended {
			return !b.full
		}
		unit, ok := r.escape()
		if !ok {
			return false
		}
		b.addUnit(unit)
	}
	return false
}

// escape stops at the last character of the escape.
func (r *jsonReader) escape() (uint16, bool) {
	if !r.take('\\') {
		return 0, false
	}
	if letter := strings.IndexRune(escapeLetters, rune(r.next())); letter >= 0 {
		return uint16(escapedUnits[letter]), true
	}
	if r.next() != 'u' {
		return 0, false
	}
	var unit uint16
	for range 4 {
		r.position++
		digit := strings.IndexRune("0123456789abcdef0123456789ABCDEF", rune(r.next()))
		if digit < 0 {
			return 0, false
		}
		unit = unit<<4 | uint16(digit%16)
	}
	return unit, true
}

// digits reports whether there were any. Their value is right for up to 18.
func (r *jsonReader) digits() (whole int, ok bool) {
	start := r.position
	for ; isDigit(r.next()); r.position++ {
		whole = whole*10 + int(r.next()-'0')
	}
	return whole, r.position > start
}

func (r *jsonReader) number() (value, bool) {
	const exactDigits, longest = 15, 32
	start := r.position
	r.take('-')
	whole, ok := 0, r.take('0')
	if !ok {
		whole, ok = r.digits()
	}
	endOfWhole := r.position
	if ok && r.take('.') {
		_, ok = r.digits()
	}
	if ok && (r.take('e') || r.take('E')) {
		_ = r.take('+') || r.take('-')
		_, ok = r.digits()
	}
	switch written := r.text.slice(start, r.position); {
	case !ok || written.length() > longest:
		return undefined, false
	case r.position == endOfWhole && written.length() <= exactDigits && written.at(0) != '-':
		return number(float64(whole)), true
	case written.wide:
		return parseFloat(written.String())
	default:
		return parseFloat(written.raw)
	}
}

func parseFloat(text string) (value, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return number(n), err == nil
}
