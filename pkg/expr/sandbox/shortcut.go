package sandbox

import (
	"maps"
	"slices"
	"strings"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// shortcut does the usual case of a built-in in Go. It runs no JavaScript and changes nothing that a script
// can see, so it may give up at any point by reporting false. The engine's own code then does the whole call.
type shortcut func(m *Machine, this value, args []value) (value, bool)

// builtIn is what is known of one of the engine's functions.
type builtIn struct {
	function uintptr
	magic    int16
	shortcut shortcut
	// takesCallback keeps callbacks from calling it, so that they never nest.
	takesCallback bool
	// harmless is set if the engine's own code runs no JavaScript and changes nothing when its arguments are
	// primitives. With convertsThis, that goes for `this` too.
	harmless, convertsThis bool
}

// builtIns is a hash table by function and magic number, with room to spare.
type builtIns [256]builtIn

// find returns the entry of a function that is no JavaScript, or the empty one where that belongs.
func (b *builtIns) find(function value) *builtIn {
	part := partOf[builtInPart](function)
	for i := uint8(part.function>>3) + uint8(part.magic)*37; ; i++ {
		if entry := &b[i]; entry.function == 0 || entry.function == part.function && entry.magic == part.magic {
			return entry
		}
	}
}

func (b *builtIns) add(function value) *builtIn {
	entry, part := b.find(function), partOf[builtInPart](function)
	entry.function, entry.magic = part.function, part.magic
	return entry
}

func shortcutsWithoutCallbacks() []map[string]shortcut {
	return []map[string]shortcut{stringShortcuts(), dataShortcuts(), numberShortcuts()}
}

// harmlessBuiltIns lists, by their owners, the built-ins that a callback may have the engine run.
func harmlessBuiltIns() map[string]string {
	return map[string]string{
		"":                  "Boolean Number String isFinite isNaN parseFloat parseInt",
		"Array.":            "isArray",
		"Date.prototype.":   "getTime",
		"Map.prototype.":    "get has",
		"Math.":             "abs ceil floor max min pow round sign sqrt trunc",
		"Number.":           "isFinite isInteger isNaN",
		"Number.prototype.": "toFixed toString",
		"Set.prototype.":    "has",
		"String.prototype.": "at charAt charCodeAt endsWith includes indexOf lastIndexOf slice startsWith substr substring toLowerCase toString toUpperCase trim trimEnd trimStart",
	}
}

// installShortcuts comes before any JavaScript runs. It leaves the built-ins themselves as they are, and
// takes the place of the code that calls them.
func (m *Machine) installShortcuts() {
	for _, group := range shortcutsWithoutCallbacks() {
		m.addShortcuts(group, false)
	}
	m.addShortcuts(callbackShortcuts(), true)
	harmless := harmlessBuiltIns()
	for _, owner := range slices.Sorted(maps.Keys(harmless)) {
		for name := range strings.FieldsSeq(harmless[owner]) {
			entry := m.builtInAt(owner + name)
			entry.harmless, entry.convertsThis = true, owner == "String.prototype."
		}
	}
	m.speciesGetter, _ = m.arraySpeciesGetter()
	class := m.builtInClass()
	m.engineCall = *(*classCall)(unsafe.Pointer(&class.Fcall))
	class.Fcall = m.onBuiltIn
}

// addShortcuts keeps to one order, so that every boot lays the heap out alike.
func (m *Machine) addShortcuts(group map[string]shortcut, takesCallback bool) {
	for _, path := range slices.Sorted(maps.Keys(group)) {
		entry := m.builtInAt(path)
		entry.shortcut, entry.takesCallback = group[path], takesCallback
	}
}

func (m *Machine) builtInAt(path string) *builtIn {
	v := lib.XJS_GetGlobalObject(m.tls, m.context)
	for name := range strings.SplitSeq(path, ".") {
		key, owner := m.atom(name), v
		v = m.get(owner, key)
		lib.XJS_FreeAtom(m.tls, m.context, key)
		m.free(owner)
	}
	defer m.free(v)
	return m.builtIns.add(v)
}

// classCall is how the engine calls the objects of a class.
type classCall = func(tls *libc.TLS, context uintptr, function, this value, argc int32, argv uintptr, flags int32) value

func (m *Machine) builtInClass() *lib.TJSClass {
	return at[lib.TJSClass](at[lib.TJSRuntime](m.runtime).Fclass_array + lib.EJS_CLASS_C_FUNCTION*unsafe.Sizeof(lib.TJSClass{}))
}

// callBuiltIn is every call of a function that is no JavaScript.
func (m *Machine) callBuiltIn(tls *libc.TLS, context uintptr, function, this value, argc int32, argv uintptr, flags int32) value {
	m.collectIfDue()
	if try := m.builtIns.find(function).shortcut; try != nil && flags&lib.MJS_CALL_FLAG_CONSTRUCTOR == 0 {
		if result, ok := try(m, this, unsafe.Slice(at[value](argv), argc)); ok {
			return result
		}
	}
	return m.engineCall(tls, context, function, this, argc, argv, flags)
}

// argument gives undefined for one that is missing.
func argument(args []value, i int) value {
	if i < len(args) {
		return args[i]
	}
	return undefined
}
