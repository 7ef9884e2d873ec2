package sandbox

import (
	"fmt"
	"math"
	"unsafe"

	lib "modernc.org/libquickjs"

	"github.com/belay-engine/belay/pkg/model/item"
)

// The bytes that a copy is charged for each value, besides its text, and how many pass between two checks of the time.
const (
	valueCost    = 16
	bytesPerPoll = 64 << 10
)

// outputCopies allows for what a value costs in Go beyond that charge.
const outputCopies = 2

// output copies one value out of JavaScript, by the rules of JSON.stringify.
// Its methods report false when an exception is pending.
type output struct {
	*Machine
	// spent counts the copy against the memory limit: a value that shares its parts can be far larger outside.
	spent, nextPoll int
	keys            map[lib.TJSAtom]string
}

// take copies v and frees it.
func (m *Machine) take(v value) (item.Value, bool) {
	out := output{Machine: m, nextPoll: bytesPerPoll}
	result, ok := out.take(v, 0)
	for key := range out.keys {
		lib.XJS_FreeAtom(m.tls, m.context, key)
	}
	return result, ok
}

func (o *output) spend(bytes int) {
	if o.spent += bytes; o.Limits.Bytes > 0 && o.spent > o.Limits.Bytes {
		o.stop(ErrMemory)
	}
	if o.spent > o.nextPoll {
		o.nextPoll = o.spent + bytesPerPoll
		o.check(outputCopies * o.spent)
	}
}

func (o *output) take(v value, depth int) (item.Value, bool) {
	if v.Ftag == lib.EJS_TAG_OBJECT {
		v = o.toJSON(v)
	}
	result, ok := o.copy(v, depth)
	o.free(v)
	return result, ok
}

// toJSON replaces an object with what its toJSON method gives, if it has one.
func (o *output) toJSON(object value) value {
	method := o.get(object, lib.EJS_ATOM_toJSON)
	if isMissing(method) || !isException(method) && lib.XJS_IsFunction(o.tls, o.context, method) == 0 {
		o.free(method)
		return object
	}
	result := o.apply(method, object)
	o.free(object)
	return result
}

func (o *output) copy(v value, depth int) (item.Value, bool) {
	o.spend(valueCost)
	switch v.Ftag {
	case lib.EJS_TAG_EXCEPTION:
		return nil, false
	case lib.EJS_TAG_NULL:
		return item.Null{}, true
	case lib.EJS_TAG_BOOL:
		return item.Bool(int32(payload(v)) != 0), true
	case lib.EJS_TAG_INT:
		return item.Number(int32(payload(v))), true
	case lib.EJS_TAG_FLOAT64:
		return float(math.Float64frombits(payload(v)), depth), true
	case lib.EJS_TAG_STRING, lib.EJS_TAG_STRING_ROPE, lib.EJS_TAG_BIG_INT, lib.EJS_TAG_SHORT_BIG_INT:
		text, ok := o.text(v)
		o.spend(len(text))
		return item.String(text), ok
	case lib.EJS_TAG_OBJECT:
		return o.composite(v, depth)
	}
	return nil, true
}

func float(f float64, depth int) item.Value {
	if depth > 0 && !isFinite(f) {
		return item.Null{}
	}
	return item.Number(f)
}

func (o *output) composite(v value, depth int) (item.Value, bool) {
	if depth >= item.MaxDepth {
		message := fmt.Sprintf("the value is circular, or nested deeper than the limit of %d levels", item.MaxDepth)
		o.throw(item.NewObject(2).SetText("message", message).Set("fails", item.Bool(true)))
		return nil, false
	}
	switch objectOf(v).Fclass_id {
	case lib.EJS_CLASS_ARRAY:
		return o.elements(v, depth+1)
	case lib.EJS_CLASS_OBJECT:
		return o.fields(v, depth+1)
	case lib.EJS_CLASS_NUMBER, lib.EJS_CLASS_STRING, lib.EJS_CLASS_BOOLEAN:
		return o.take(o.apply(o.get(v, lib.EJS_ATOM_valueOf), v), depth+1)
	}
	if lib.XJS_IsFunction(o.tls, o.context, v) != 0 {
		return nil, true
	}
	switch isArray := lib.XJS_IsArray(o.tls, o.context, v); {
	case isArray < 0:
		return nil, false
	case isArray > 0:
		return o.elements(v, depth+1)
	}
	return o.fields(v, depth+1)
}

func (o *output) elements(v value, depth int) (item.Value, bool) {
	length, ok := o.take(o.get(v, lib.EJS_ATOM_length), depth)
	if !ok {
		return nil, false
	}
	claimed, _ := length.(item.Number)
	count := int(max(0, min(claimed, math.MaxUint32)))
	o.spend(count * valueCost)
	array := make(item.Array, count)
	for i := range array {
		array[i], ok = o.take(o.elementAt(v, i), depth)
		if mayBeRounded(array[i]) {
			array[i], ok = o.restoreDigits(v, elementPlace(i, count), array[i])
		}
		if !ok {
			return nil, false
		}
		if array[i] == nil {
			array[i] = item.Null{}
		}
	}
	return array, true
}

// elementAt looks at the array each time, since a toJSON further in may change it.
func (o *output) elementAt(array value, i int) value {
	if elements, ok := elementsOf(array); ok && i < len(elements) {
		return retain(elements[i])
	}
	return lib.XJS_GetPropertyUint32(o.tls, o.context, array, uint32(i))
}

func (o *output) fields(v value, depth int) (item.Value, bool) {
	if properties, ok := o.plainProperties(v); ok {
		return o.plainFields(v, properties, depth)
	}
	out := o.tls.Alloc(2 * wordSize)
	failed := lib.XJS_GetOwnPropertyNames(o.tls, o.context, out, out+wordSize, v, lib.MJS_GPN_STRING_MASK|lib.MJS_GPN_ENUM_ONLY) < 0
	table, count := *at[uintptr](out), *at[uint32](out + wordSize)
	o.tls.Free(2 * wordSize)
	if failed {
		return nil, false
	}
	object, ok := o.properties(v, unsafe.Slice(at[lib.TJSPropertyEnum](table), count), depth)
	lib.XJS_FreePropertyEnum(o.tls, o.context, table, count)
	return object, ok
}

// plainFields lists an object's keys without the engine. A toJSON further in may change the
// object, so the keys are held as the engine would hold them.
func (o *output) plainFields(v value, properties []lib.TJSShapeProperty, depth int) (item.Value, bool) {
	listed := make([]lib.TJSPropertyEnum, 0, 32)
	for _, property := range properties {
		if _, ok := o.listedKey(property); ok {
			listed = append(listed, lib.TJSPropertyEnum{Fatom: lib.XJS_DupAtom(o.tls, o.context, property.Fatom)})
		}
	}
	object, ok := o.properties(v, listed, depth)
	for _, property := range listed {
		lib.XJS_FreeAtom(o.tls, o.context, property.Fatom)
	}
	return object, ok
}

func (o *output) properties(v value, properties []lib.TJSPropertyEnum, depth int) (item.Value, bool) {
	object := item.NewObject(len(properties))
	for _, property := range properties {
		field, ok := o.take(o.get(v, property.Fatom), depth)
		if mayBeRounded(field) {
			field, ok = o.restoreDigits(v, o.key(property.Fatom, depth), field)
		}
		if !ok {
			return nil, false
		}
		if field != nil {
			object.Set(o.key(property.Fatom, depth), field)
		}
	}
	return object, true
}

// key names an atom. The rows of a table share their keys.
func (o *output) key(atom lib.TJSAtom, depth int) string {
	if key, known := o.keys[atom]; known {
		return key
	}
	name := lib.XJS_AtomToString(o.tls, o.context, atom)
	key, _ := o.text(name)
	o.free(name)
	o.spend(len(key))
	if depth > 1 && o.spent > deferFrom {
		if o.keys == nil {
			o.keys = map[lib.TJSAtom]string{}
		}
		o.keys[lib.XJS_DupAtom(o.tls, o.context, atom)] = key
	}
	return key
}
