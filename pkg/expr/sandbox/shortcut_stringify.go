package sandbox

import (
	"fmt"
	"strings"
	"unicode/utf16"

	lib "modernc.org/libquickjs"
)

// maxIndent is the longest indent that JSON.stringify heeds.
const maxIndent = 10

// jsonWriter writes plain data. Its methods report false for anything else, such as a getter or toJSON.
type jsonWriter struct {
	*builder
	indent chars
}

func stringifyJSON(m *Machine, _ value, args []value) (value, bool) {
	indent, ok := m.indentOf(argument(args, 2))
	if !ok || !isMissing(argument(args, 1)) {
		return undefined, false
	}
	w := jsonWriter{m.build(), indent}
	return w.finish(w.value(argument(args, 0), 0))
}

func (m *Machine) indentOf(v value) (chars, bool) {
	if spaces, ok := smallInteger(v); ok {
		return chars{raw: strings.Repeat(" ", min(max(spaces, 0), maxIndent))}, true
	}
	if text, ok := m.chars(v); ok {
		return text.slice(0, min(text.length(), maxIndent)), true
	}
	return chars{}, isMissing(v)
}

func (w jsonWriter) value(v value, depth int) bool {
	w.machine.tick()
	if text, ok := w.machine.chars(v); ok {
		w.string(text)
		return true
	}
	switch n, isNumber := numberOf(v); {
	case isNumber && isFinite(n):
		w.addFinite(n)
	case isNumber || v.Ftag == lib.EJS_TAG_NULL:
		w.addASCII("null")
	case v.Ftag == lib.EJS_TAG_BOOL && w.machine.truthy(v):
		w.addASCII("true")
	case v.Ftag == lib.EJS_TAG_BOOL:
		w.addASCII("false")
	default:
		return isObject(v) && depth < maxJSONDepth && !w.full && w.composite(v, depth)
	}
	return true
}

func (w jsonWriter) composite(v value, depth int) bool {
	if toJSON, ok := w.machine.peek(v, lib.EJS_ATOM_toJSON); !ok || isObject(toJSON) {
		return false
	}
	if elements, ok := elementsOf(v); ok {
		return w.array(elements, depth)
	}
	properties, ok := w.machine.plainProperties(v)
	return ok && w.object(v, properties, depth)
}

func (w jsonWriter) array(elements []value, depth int) bool {
	w.addUnit('[')
	for i, element := range elements {
		if w.beginPart(i, depth); isMissing(element) {
			element = null
		}
		if !w.value(element, depth+1) {
			return false
		}
	}
	w.end(']', len(elements), depth)
	return true
}

func (w jsonWriter) object(v value, properties []lib.TJSShapeProperty, depth int) bool {
	w.addUnit('{')
	written := 0
	for i, property := range properties {
		key, listed := w.machine.listedKey(property)
		if !listed || slot(v, i).Ftag == lib.EJS_TAG_UNDEFINED {
			continue
		}
		w.beginPart(written, depth)
		w.string(charsOf(key))
		if w.addUnit(':'); w.indent.raw != "" {
			w.addUnit(' ')
		}
		if written++; !w.value(*slot(v, i), depth+1) {
			return false
		}
	}
	w.end('}', written, depth)
	return true
}

func (w jsonWriter) beginPart(position, depth int) {
	if position > 0 {
		w.addUnit(',')
	}
	w.breakLine(depth + 1)
}

func (w jsonWriter) end(bracket uint16, parts, depth int) {
	if parts > 0 {
		w.breakLine(depth)
	}
	w.addUnit(bracket)
}

func (w jsonWriter) breakLine(depth int) {
	if w.indent.raw == "" {
		return
	}
	w.addUnit('\n')
	for range depth {
		w.add(w.indent)
	}
}

func (w jsonWriter) string(text chars) {
	w.addUnit('"')
	for start := 0; !w.full; {
		end := endOfPlain(text, start)
		if w.plain(text.slice(start, end)); end == text.length() {
			break
		}
		w.escape(text.at(end))
		start = end + 1
	}
	w.addUnit('"')
}

// plain writes text in which only a lone half of a surrogate pair needs an escape.
func (w jsonWriter) plain(text chars) {
	start := 0
	for i := 0; text.wide && i < text.length(); {
		r, length := text.runeAt(i)
		if i += length; utf16.IsSurrogate(r) {
			w.add(text.slice(start, i-1))
			w.escape(uint16(r))
			start = i
		}
	}
	w.add(text.slice(start, text.length()))
}

func (w jsonWriter) escape(unit uint16) {
	if letter := strings.IndexRune(escapedUnits, rune(unit)); letter >= 0 {
		w.addUnit('\\')
		w.addUnit(uint16(escapeLetters[letter]))
		return
	}
	w.addASCII(fmt.Sprintf(`\u%04x`, unit))
}
