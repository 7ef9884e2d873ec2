package sandbox

import (
	"unsafe"

	lib "modernc.org/libquickjs"
)

// This file knows how the engine lays out its objects, which its interface does not tell.
// layout_test.go fails if a new release changes that.

// The bits of an object's flags.
const (
	objectExtensible = 1 << 1
	objectExotic     = 1 << 3
	objectFastArray  = 1 << 4
)

const (
	// indexAtom marks an atom that is an array index.
	indexAtom = 1 << 31
	// propertyFlagsShift parts a property's flags from the link of its hash chain.
	propertyFlagsShift = 26
	valueSize          = unsafe.Sizeof(value{})
)

// What an object holds beyond its properties depends on its class.
type (
	arrayPart struct {
		capacity uint32
		elements uintptr
		count    uint32
	}
	builtInPart struct {
		_        uintptr // its realm
		function uintptr
		_, _     uint8 // its length and its calling convention
		magic    int16
	}
	closurePart struct {
		code, captured uintptr
	}
)

func partOf[Part any](v value) *Part { return (*Part)(unsafe.Pointer(&objectOf(v).Fu)) }

func address(v value) uintptr { return uintptr(payload(v)) }

func objectOf(v value) *lib.TJSObject { return at[lib.TJSObject](address(v)) }

func objectAt(object uintptr) value { return tagged(lib.EJS_TAG_OBJECT, uint64(object)) }

func isObject(v value) bool { return v.Ftag == lib.EJS_TAG_OBJECT }

func hasClass(v value, class uint16) bool { return isObject(v) && objectOf(v).Fclass_id == class }

func blockHeader(block uintptr) *lib.TJSMallocBlockHeader {
	return at[lib.TJSMallocBlockHeader](block - unsafe.Sizeof(lib.TJSMallocBlockHeader{}))
}

// retain adds a reference, which free gives back.
func retain(v value) value {
	if v.Ftag < 0 {
		blockHeader(address(v)).Fref_count++
	}
	return v
}

func (m *Machine) prototypeOf(class uintptr) value {
	return *at[value](at[lib.TJSContext](m.context).Fclass_proto + class*valueSize)
}

// shape names the properties of all the objects that share it. A hash table of them follows it, then they do.
type shape uintptr

func shapeOf(v value) shape { return shape(objectOf(v).Fshape) }

func (s shape) header() *lib.TJSShape { return at[lib.TJSShape](uintptr(s)) }

func (s shape) bucket(number uint32) uintptr {
	return uintptr(s) + unsafe.Sizeof(lib.TJSShape{}) + 4*uintptr(number)
}

// properties has the deleted ones too, without an atom.
func (s shape) properties() []lib.TJSShapeProperty {
	return unsafe.Slice(at[lib.TJSShapeProperty](s.bucket(s.header().Fprop_hash_mask+1)), s.header().Fprop_count)
}

// find returns a property's position and flags. The position is negative if there is none.
func (s shape) find(key lib.TJSAtom) (position int, flags uint32) {
	mask := s.header().Fprop_hash_mask
	for link := *at[uint32](s.bucket(key & mask)); link != 0; {
		property := at[lib.TJSShapeProperty](s.bucket(mask+1) + uintptr(link-1)*unsafe.Sizeof(lib.TJSShapeProperty{}))
		if property.Fatom == key {
			return int(link - 1), flagsOf(*property)
		}
		link = property.F__ccgo0 & (1<<propertyFlagsShift - 1)
	}
	return -1, 0
}

func flagsOf(property lib.TJSShapeProperty) uint32 { return property.F__ccgo0 >> propertyFlagsShift }

// slot is the value of an object's property at a position in its shape.
func slot(object value, position int) *value {
	return at[value](objectOf(object).Fprop + uintptr(position)*valueSize)
}

// getterAt is the getter of an accessor property, or 0.
func getterAt(object value, position int) uintptr { return address(*slot(object, position)) }

// peek reads a property of an object without adding a reference. It reports false where reading could run JavaScript.
func (m *Machine) peek(object value, key lib.TJSAtom) (value, bool) {
	for {
		s := shapeOf(object)
		if position, flags := s.find(key); position >= 0 {
			switch flags & lib.MJS_PROP_TMASK {
			case lib.MJS_PROP_NORMAL:
				return *slot(object, position), true
			case lib.MJS_PROP_AUTOINIT: // a built-in that the engine makes when it is first read
				m.free(lib.XJS_GetPropertyInternal(m.tls, m.context, object, key, object, 0))
				continue
			}
			return undefined, false
		}
		if header := objectOf(object); header.F__ccgo16&objectExotic != 0 {
			onlyIndexesAreExotic := header.Fclass_id == lib.EJS_CLASS_ARRAY || header.Fclass_id == lib.EJS_CLASS_STRING
			if !onlyIndexesAreExotic || key&indexAtom != 0 {
				return undefined, false
			}
		}
		if s.header().Fproto == 0 {
			return undefined, true
		}
		object = objectAt(s.header().Fproto)
	}
}

func atomType(text uintptr) uint32 { return at[lib.TJSString](text).F__ccgo4 >> 30 }

// isAtom reports whether a string is in the engine's table of keys.
func isAtom(v value) bool { return atomType(address(v)) != 0 }

// atomValue is the string or symbol behind an atom that is no index, without a new reference.
func (m *Machine) atomValue(key lib.TJSAtom) value {
	name := *at[uintptr](at[lib.TJSRuntime](m.runtime).Fatom_array + uintptr(key)*wordSize)
	if atomType(name) != lib.EJS_ATOM_TYPE_STRING {
		return tagged(lib.EJS_TAG_SYMBOL, uint64(name))
	}
	return tagged(lib.EJS_TAG_STRING, uint64(name))
}

// plainProperties returns the properties of an ordinary object that has no accessors, and no keys that
// are listed in the order of their numbers.
func (m *Machine) plainProperties(v value) ([]lib.TJSShapeProperty, bool) {
	if !hasClass(v, lib.EJS_CLASS_OBJECT) {
		return nil, false
	}
	properties := shapeOf(v).properties()
	for _, property := range properties {
		if property.Fatom&indexAtom != 0 || flagsOf(property)&lib.MJS_PROP_TMASK != 0 {
			return nil, false
		}
		// The indexes that are too large for an atom have ten digits.
		if key := charsOf(m.atomValue(property.Fatom)); key.length() == 10 && isDigit(key.at(0)) {
			return nil, false
		}
	}
	return properties, true
}

// listedKey returns a plain property's key, if Object.keys would list it.
func (m *Machine) listedKey(property lib.TJSShapeProperty) (value, bool) {
	key := m.atomValue(property.Fatom)
	return key, property.Fatom != 0 && flagsOf(property)&lib.MJS_PROP_ENUMERABLE != 0 && key.Ftag == lib.EJS_TAG_STRING
}

// elementsOf returns the elements of an array without holes. They are valid until it changes.
func elementsOf(v value) ([]value, bool) {
	if !hasClass(v, lib.EJS_CLASS_ARRAY) || objectOf(v).F__ccgo16&objectFastArray == 0 {
		return nil, false
	}
	part := partOf[arrayPart](v)
	if length, ok := smallInteger(*slot(v, 0)); !ok || length != int(part.count) {
		return nil, false
	}
	return unsafe.Slice(at[value](part.elements), part.count), true
}

// allocate never fails: the machine stops instead.
func (m *Machine) allocate(size uintptr) uintptr {
	return lib.Xjs_malloc_rt(m.tls, m.runtime, lib.Tsize_t(size))
}

// newObject makes an object of a shape that can be shared. The caller must fill its slots at once.
func (m *Machine) newObject(s shape, class uint16, flags uint8) value {
	object := m.allocate(unsafe.Sizeof(lib.TJSObject{}))
	slots := m.allocate(uintptr(s.header().Fprop_size) * valueSize)
	*at[lib.TJSObject](object) = lib.TJSObject{F__ccgo16: flags | objectExtensible, Fclass_id: class, Fshape: uintptr(s), Fprop: slots}
	blockHeader(uintptr(s)).Fref_count++
	header := blockHeader(object)
	header.Fref_count, header.F__ccgo3 = 1, lib.EJS_GC_OBJ_TYPE_JS_OBJECT

	// The collector has a ring of all objects.
	ring := m.runtime + unsafe.Offsetof(lib.TJSRuntime{}.Fgc_obj_list)
	last := at[lib.Tlist_head](ring).Fprev
	*at[lib.Tlist_head](object) = lib.Tlist_head{Fprev: last, Fnext: ring}
	at[lib.Tlist_head](last).Fnext, at[lib.Tlist_head](ring).Fprev = object, object
	return objectAt(object)
}

// newArray makes an empty array with room for some elements.
func (m *Machine) newArray(capacity int) value {
	array := m.newObject(shape(at[lib.TJSContext](m.context).Farray_shape), lib.EJS_CLASS_ARRAY, objectExotic|objectFastArray)
	*slot(array, 0) = integer(0)
	if capacity > 0 {
		*partOf[arrayPart](array) = arrayPart{capacity: uint32(capacity), elements: m.allocate(uintptr(capacity) * valueSize)}
	}
	return array
}

// push takes over a reference to a new last element of an array from newArray.
func (m *Machine) push(array, element value) {
	part := partOf[arrayPart](array)
	if part.count == part.capacity {
		if part.capacity > maxElements {
			m.stop(ErrMemory)
		}
		capacity := max(4, part.capacity+part.capacity/2)
		part.elements = lib.Xjs_realloc_rt(m.tls, m.runtime, part.elements, lib.Tsize_t(uintptr(capacity)*valueSize))
		part.capacity = capacity
	}
	*at[value](part.elements + uintptr(part.count)*valueSize) = element
	part.count++
	*slot(array, 0) = integer(int(part.count))
}

// maxElements keeps an array's length a small integer.
const maxElements = 1 << 30

// collectIfDue collects cycles when the engine would, which looks only when it makes an object itself.
func (m *Machine) collectIfDue() {
	if runtime := at[lib.TJSRuntime](m.runtime); m.used() > int(runtime.Fmalloc_gc_threshold) {
		lib.XJS_RunGC(m.tls, m.runtime)
		runtime.Fmalloc_gc_threshold = lib.Tsize_t(m.used() + m.used()/2)
	}
}

// spareRoom is the memory of a new array, for use while that stays empty.
func spareRoom(array value) []value {
	part := partOf[arrayPart](array)
	return unsafe.Slice(at[value](part.elements), part.capacity)
}
