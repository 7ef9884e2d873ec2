package sandbox

import lib "modernc.org/libquickjs"

// The bounds of the objects whose shapes are remembered.
const (
	maxRecordFields = 64
	maxRecordKey    = 64
)

// records makes ordinary objects. The rows of a table have the same keys, and so can take the shape of
// an earlier row whole, where the engine would look up each key and a shape for each step.
type records struct {
	// pending holds the fields of the objects that are being made, the innermost last.
	pending []field
	// models are empty objects that keep shapes alive, by a hash of their keys.
	models [128]uintptr
}

type field struct {
	key   chars
	value value
}

// record is an object that is being made. Records must end in the reverse of the order in which they began.
type record struct {
	machine *Machine
	first   int
	// made is undefined as long as the fields are pending.
	made value
}

func (m *Machine) newRecord() record { return record{m, len(m.records.pending), undefined} }

// add takes over the reference to v. The key must stay valid until the record ends.
func (r *record) add(key chars, v value) {
	pending := &r.machine.records.pending
	if !isObject(r.made) && len(*pending)-r.first < maxRecordFields && key.length() <= maxRecordKey {
		*pending = append(*pending, field{key, v})
		return
	}
	r.machine.define(r.object(), field{key, v})
}

// object returns the object as it is so far. Fields can still be added.
func (r *record) object() value {
	if !isObject(r.made) {
		records := &r.machine.records
		fields := records.pending[r.first:]
		r.made = r.machine.objectWith(fields)
		clear(fields)
		records.pending = records.pending[:r.first]
	}
	return r.made
}

func (m *Machine) objectWith(fields []field) value {
	model := &m.records.models[hashKeys(fields)%uint(len(m.records.models))]
	if *model != 0 && m.hasKeys(shapeOf(objectAt(*model)), fields) {
		object := m.newObject(shapeOf(objectAt(*model)), lib.EJS_CLASS_OBJECT, 0)
		for i := range fields {
			*slot(object, i) = fields[i].value
		}
		return object
	}
	object := lib.XJS_NewObject(m.tls, m.context)
	for _, f := range fields {
		m.define(object, f)
	}
	if s := shapeOf(object); s.header().Fis_hashed != 0 && m.hasKeys(s, fields) {
		m.forgetModel(model)
		empty := m.newObject(s, lib.EJS_CLASS_OBJECT, 0)
		for i := range fields {
			*slot(empty, i) = undefined
		}
		*model = address(empty)
	}
	return object
}

func hashKeys(fields []field) uint {
	var hash uint
	for _, f := range fields {
		if length := f.key.length(); length > 0 {
			hash = hash*31 + uint(length) + uint(f.key.at(0))*5 + uint(f.key.at(length-1))*17
		}
	}
	return hash ^ hash>>7
}

func (m *Machine) hasKeys(s shape, fields []field) bool {
	properties := s.properties()
	if len(properties) != len(fields) {
		return false
	}
	for i, property := range properties {
		if property.Fatom&indexAtom != 0 || !charsOf(m.atomValue(property.Fatom)).equal(fields[i].key) {
			return false
		}
	}
	return true
}

func (m *Machine) define(object value, f field) {
	lib.XJS_DefinePropertyValueValue(m.tls, m.context, object, m.stringOf(f.key), f.value, lib.MJS_PROP_C_W_E)
}

func (m *Machine) forgetModel(model *uintptr) {
	if *model != 0 {
		m.free(objectAt(*model))
		*model = 0
	}
}

// forgetModels precedes an image, which Go's references into the heap are no part of.
func (m *Machine) forgetModels() {
	for i := range m.records.models {
		m.forgetModel(&m.records.models[i])
	}
}
