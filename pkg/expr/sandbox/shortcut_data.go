package sandbox

import (
	"math"

	lib "modernc.org/libquickjs"
)

func dataShortcuts() map[string]shortcut {
	return map[string]shortcut{
		"JSON.parse":     parseJSON,
		"JSON.stringify": stringifyJSON,
		"Object.keys":    listing(func(_ *Machine, key, _ value) value { return retain(key) }),
		"Object.values":  listing(func(_ *Machine, _, v value) value { return retain(v) }),
		"Object.entries": listing(func(m *Machine, key, v value) value {
			entry := m.newArray(2)
			m.push(entry, retain(key))
			m.push(entry, retain(v))
			return entry
		}),
		"Array.prototype.join":     join,
		"Array.prototype.indexOf":  seeking(integer),
		"Array.prototype.includes": seeking(func(position int) value { return boolean(position >= 0) }),
	}
}

func listing(describe func(m *Machine, key, v value) value) shortcut {
	return func(m *Machine, _ value, args []value) (value, bool) {
		properties, ok := m.plainProperties(argument(args, 0))
		if !ok {
			return undefined, false
		}
		list := m.newArray(len(properties))
		for i, property := range properties {
			if key, listed := m.listedKey(property); listed {
				m.push(list, describe(m, key, *slot(args[0], i)))
			}
		}
		return list, true
	}
}

func join(m *Machine, this value, args []value) (value, bool) {
	elements, isDense := elementsOf(this)
	separator, ok := chars{raw: ","}, true
	if len(args) > 0 {
		separator, ok = m.chars(args[0])
	}
	b := m.build()
	ok = ok && isDense
	for i := 0; ok && i < len(elements) && !b.full; i++ {
		if i > 0 {
			b.add(separator)
		}
		ok = isMissing(elements[i]) || b.addPrimitive(elements[i])
	}
	return b.finish(ok)
}

// seeking gives up on NaN, which includes finds and indexOf does not.
func seeking(answer func(position int) value) shortcut {
	return func(m *Machine, this value, args []value) (value, bool) {
		elements, ok := elementsOf(this)
		if n, _ := numberOf(argument(args, 0)); !ok || len(args) != 1 || math.IsNaN(n) {
			return undefined, false
		}
		for i, element := range elements {
			if m.same(element, args[0]) {
				return answer(i), true
			}
		}
		return answer(-1), true
	}
}

// same is a === b.
func (m *Machine) same(a, b value) bool {
	if a.Ftag == b.Ftag {
		switch a.Ftag {
		case lib.EJS_TAG_STRING:
			return charsOf(a).equal(charsOf(b))
		case lib.EJS_TAG_INT:
			return int32(payload(a)) == int32(payload(b))
		case lib.EJS_TAG_OBJECT:
			return address(a) == address(b)
		}
	}
	return lib.XJS_StrictEq(m.tls, m.context, a, b) != 0
}
