package item

import "slices"

// Series builds objects that tend to be alike, as the rows of a table are. One
// that has the keys of the one before shares its index, and any texts that repeat.
// The zero value is ready.
type Series struct{ last *Object }

// Object returns an object of the fields, which it copies. A repeated key keeps its first place and its last value.
func (s *Series) Object(fields []Field) *Object {
	last, object := s.last, NewObject(len(fields))
	s.last = object
	if last == nil || !slices.EqualFunc(last.fields, fields, func(a, b Field) bool { return a.Key == b.Key }) {
		for _, field := range fields {
			object.Set(field.Key, field.Value)
		}
		return object
	}
	for i, field := range fields {
		if text, isText := field.Value.(String); isText && last.fields[i].Value == text {
			field.Value = last.fields[i].Value
		}
		object.fields = append(object.fields, field)
	}
	last.sharesIndex = true
	object.index, object.sharesIndex, object.hasInteger = last.index, true, last.hasInteger
	return object
}
