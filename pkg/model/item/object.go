package item

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
)

// indexFrom is the size at which a map beats a scan of the keys.
const indexFrom = 16

// Field is one key of an object with its value.
type Field struct {
	Key   string
	Value Value
}

// Object is a JSON object in JavaScript's order: integer keys ascending, then
// the others as they were first set. A nil *Object reads as empty.
type Object struct {
	fields     []Field
	index      map[string]int
	hasInteger bool
	// sharesIndex is set if other objects use the index, which must then be copied before it changes.
	sharesIndex bool
}

// NewObject returns an empty object with room for capacity fields.
func NewObject(capacity int) *Object {
	switch capacity {
	case 1:
		return withRoom(func(room *[1]Field) []Field { return room[:0] })
	case 2:
		return withRoom(func(room *[2]Field) []Field { return room[:0] })
	case 3, 4:
		return withRoom(func(room *[4]Field) []Field { return room[:0] })
	case 5, 6:
		return withRoom(func(room *[6]Field) []Field { return room[:0] })
	case 7, 8:
		return withRoom(func(room *[8]Field) []Field { return room[:0] })
	}
	return &Object{fields: make([]Field, 0, capacity)}
}

// withRoom allocates a small object and its fields together, which halves the work of the allocator and the collector.
func withRoom[Room any](fieldsIn func(*Room) []Field) *Object {
	both := &struct {
		object Object
		room   Room
	}{}
	both.object.fields = fieldsIn(&both.room)
	return &both.object
}

// Len is the number of fields.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.fields)
}

func (o *Object) find(key string) int {
	if o == nil {
		return -1
	}
	if o.index != nil {
		if at, ok := o.index[key]; ok {
			return at
		}
		return -1
	}
	for at := range o.fields {
		if o.fields[at].Key == key {
			return at
		}
	}
	return -1
}

// Has reports whether the key is present.
func (o *Object) Has(key string) bool { return o.find(key) >= 0 }

// Get returns the value of key, or nil.
func (o *Object) Get(key string) Value {
	if at := o.find(key); at >= 0 {
		return o.fields[at].Value
	}
	return nil
}

// Text returns the value of key as text; a missing key gives "".
func (o *Object) Text(key string) string { return Text(o.Get(key)) }

// Set adds or replaces a field and returns o, so that calls can be chained.
func (o *Object) Set(key string, value Value) *Object {
	if at := o.find(key); at >= 0 {
		o.fields[at].Value = value
		return o
	}
	o.fields = append(o.fields, Field{key, value})
	o.hasInteger = o.hasInteger || rank(key) != notInteger
	if o.index != nil && !o.sharesIndex {
		o.index[key] = len(o.fields) - 1
	} else {
		o.reindex()
	}
	return o
}

// SetText is Set for a Go string.
func (o *Object) SetText(key, value string) *Object { return o.Set(key, String(value)) }

// Delete removes a field, in time proportional to the object's size.
func (o *Object) Delete(key string) {
	if at := o.find(key); at >= 0 {
		o.fields = slices.Delete(o.fields, at, at+1)
		o.index = nil
		o.reindex()
	}
}

func (o *Object) reindex() {
	if len(o.fields) < indexFrom {
		return
	}
	o.index, o.sharesIndex = make(map[string]int, cap(o.fields)), false
	for at, field := range o.fields {
		o.index[field.Key] = at
	}
}

// Clone returns a shallow copy that is safe to change.
func (o *Object) Clone() *Object {
	if o == nil {
		return &Object{}
	}
	clone := NewObject(len(o.fields) + 2)
	clone.fields = append(clone.fields, o.fields...)
	clone.index, clone.hasInteger, clone.sharesIndex = o.index, o.hasInteger, o.sharesIndex
	if !o.sharesIndex {
		clone.index = maps.Clone(o.index)
	}
	return clone
}

// Fields returns the fields in order. The caller must not change them.
func (o *Object) Fields() []Field {
	if o == nil {
		return nil
	}
	if !o.hasInteger {
		return o.fields
	}
	ordered := slices.Clone(o.fields)
	slices.SortStableFunc(ordered, func(a, b Field) int { return cmp.Compare(rank(a.Key), rank(b.Key)) })
	return ordered
}

// All yields the fields in order.
func (o *Object) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, field := range o.Fields() {
			if !yield(field.Key, field.Value) {
				return
			}
		}
	}
}

// Keys returns the keys in order.
func (o *Object) Keys() []string {
	keys := make([]string, 0, o.Len())
	for key := range o.All() {
		keys = append(keys, key)
	}
	return keys
}

// MarshalJSON lets an object stand in a struct for encoding/json.
func (o *Object) MarshalJSON() ([]byte, error) { return AppendJSON(nil, o), nil }

const notInteger = math.MaxUint32

// rank is the array index that key spells, or notInteger.
func rank(key string) uint64 {
	if key == "" || len(key) > 10 || key[0] == '0' && len(key) > 1 {
		return notInteger
	}
	var n uint64
	for i := range len(key) {
		if key[i] < '0' || key[i] > '9' {
			return notInteger
		}
		n = n*10 + uint64(key[i]-'0')
	}
	return min(n, notInteger)
}
