package sandbox

import lib "modernc.org/libquickjs"

// callbackShortcuts are the methods of arrays, for callbacks that only look at data. Those are the inner loops of most scripts.
func callbackShortcuts() map[string]shortcut {
	return map[string]shortcut{
		"Array.prototype.find":      finding(true, func(_ int, element value) value { return retain(element) }),
		"Array.prototype.findIndex": finding(true, func(position int, _ value) value { return integer(position) }),
		"Array.prototype.some":      finding(true, func(position int, _ value) value { return boolean(position >= 0) }),
		"Array.prototype.every":     finding(false, func(position int, _ value) value { return boolean(position < 0) }),
		"Array.prototype.filter": collecting(func(m *Machine, list, element, result value) {
			if m.takeTruth(result) {
				m.push(list, retain(element))
			}
		}),
		"Array.prototype.map":    collecting(func(m *Machine, list, _, result value) { m.push(list, result) }),
		"Array.prototype.reduce": reduce,
	}
}

// takeTruth frees a value, and returns whether it was truthy.
func (m *Machine) takeTruth(v value) bool {
	truth := m.truthy(v)
	m.free(v)
	return truth
}

// finding looks for the first element of which the callback says what is wanted. Without one, the position is -1.
func finding(wanted bool, answer func(position int, element value) value) shortcut {
	return func(m *Machine, this value, args []value) (value, bool) {
		elements, ok := elementsOf(this)
		if !ok || !isSmallFunction(argument(args, 0)) {
			return undefined, false
		}
		for i, element := range elements {
			result, ok := m.evaluate(args[0], element, integer(i), this)
			if !ok {
				return undefined, false
			}
			if m.takeTruth(result) == wanted {
				return answer(i, element), true
			}
		}
		return answer(-1, undefined), true
	}
}

// collecting makes a new array. Keep takes over the reference to each result.
func collecting(keep func(m *Machine, list, element, result value)) shortcut {
	return func(m *Machine, this value, args []value) (value, bool) {
		elements, ok := elementsOf(this)
		if !ok || !isSmallFunction(argument(args, 0)) || !m.breedsPlainArrays(this) {
			return undefined, false
		}
		list := m.newArray(0)
		for i, element := range elements {
			result, ok := m.evaluate(args[0], element, integer(i), this)
			if !ok {
				return m.keepIf(list, false)
			}
			keep(m, list, element, result)
		}
		return list, true
	}
}

func reduce(m *Machine, this value, args []value) (value, bool) {
	elements, ok := elementsOf(this)
	if !ok || len(args) < 2 || !isSmallFunction(args[0]) {
		return undefined, false
	}
	total := retain(args[1])
	for i := 0; ok && i < len(elements); i++ {
		before := total
		total, ok = m.evaluate(args[0], before, elements[i], integer(i), this)
		m.free(before)
	}
	return total, ok
}

// breedsPlainArrays reports whether map and filter would make an ordinary Array, with no JavaScript asked.
func (m *Machine) breedsPlainArrays(array value) bool {
	constructor, ok := m.peek(array, lib.EJS_ATOM_constructor)
	if !ok || !m.same(constructor, at[lib.TJSContext](m.context).Farray_ctor) {
		return false
	}
	getter, ok := m.arraySpeciesGetter()
	return ok && getter == m.speciesGetter
}

// arraySpeciesGetter returns the engine's function behind Array[Symbol.species].
func (m *Machine) arraySpeciesGetter() (uintptr, bool) {
	constructor := at[lib.TJSContext](m.context).Farray_ctor
	position, flags := shapeOf(constructor).find(lib.EJS_ATOM_Symbol_species)
	if position < 0 || flags&lib.MJS_PROP_TMASK != lib.MJS_PROP_GETSET {
		return 0, false
	}
	getter := getterAt(constructor, position)
	if getter == 0 || !hasClass(objectAt(getter), lib.EJS_CLASS_C_FUNCTION) {
		return 0, false
	}
	return partOf[builtInPart](objectAt(getter)).function, true
}
