package journal

import (
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// Most nodes add a little to an item and pass the rest on. A large field that
// an item has from its parent is therefore stored as the place where the parent holds it.

const (
	// inheritedFrom is the footprint from which a field is worth looking for.
	inheritedFrom = 1 << 10
	// mostSearched bounds the parent's fields that are searched for a value which has moved.
	mostSearched = 16
)

// withoutInherited returns a value with null in place of each large field that it has from a parent, and where those are.
func withoutInherited(value item.Value, parent *item.Object, mask *Mask) (rest item.Value, inherited []*pb.InheritedField) {
	object := item.AsObject(value)
	if parent == nil {
		return value, nil
	}
	for _, field := range object.Fields() {
		if item.Footprint(field.Value, inheritedFrom) <= inheritedFrom {
			continue
		}
		path := pathTo(field, parent)
		if path == nil || !mask.storesAsIs(field.Key) || !mask.storesAsIs(path[0]) {
			continue
		}
		if inherited == nil {
			object = object.Clone()
		}
		value = object.Set(field.Key, item.Null{})
		inherited = append(inherited, &pb.InheritedField{Key: field.Key, Path: path})
	}
	return value, inherited
}

// pathTo finds a field's value in an object: under the same key, under another, or under the same key one level down.
func pathTo(wanted item.Field, object *item.Object) []string {
	if item.Identical(object.Get(wanted.Key), wanted.Value) {
		return []string{wanted.Key}
	}
	if object.Len() > mostSearched {
		return nil
	}
	for _, field := range object.Fields() {
		if item.Identical(field.Value, wanted.Value) {
			return []string{field.Key}
		}
		if item.Identical(item.At(field.Value, wanted.Key), wanted.Value) {
			return []string{field.Key, wanted.Key}
		}
	}
	return nil
}

// storesAsIs reports whether a key is the same once it has been stored, with or without the keyring.
func (m *Mask) storesAsIs(key string) bool { return utf8.ValidString(key) && m.Hide(key) == key }

// inherit reverses withoutInherited on a value that has just been decoded.
func inherit(rest, parent item.Value, inherited []*pb.InheritedField) error {
	for _, field := range inherited {
		object, value := item.AsObject(rest), item.At(parent, field.Path...)
		if object == nil || value == nil {
			return errDangling
		}
		object.Set(field.Key, value)
	}
	return nil
}
