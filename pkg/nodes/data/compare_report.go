package data

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

// report lists what two matching items share, where they differ, and which differences were skipped.
func (cmp *comparison) report(a, b *item.Object) *item.Object {
	keys, same, different, skipped := item.NewObject(0), item.NewObject(0), item.NewObject(0), item.NewObject(0)
	for _, path := range cmp.Left {
		if value := a.Get(path.String()); value != nil {
			keys.Set(path.String(), value)
		}
	}
	names := a.Keys()
	for key := range b.All() {
		if !a.Has(key) {
			names = append(names, key)
		}
	}
	for _, key := range names {
		inA, inB := a.Get(key), b.Get(key)
		switch parts := cmp.skippedWithin(key); {
		case inA != nil && (inB != nil || cmp.version >= 2.1) && cmp.Equality.Holds(inA, inB):
			same.Set(key, inA)
		case slices.ContainsFunc(cmp.skipped, func(path field.Path) bool { return path.String() == key }):
			skipped.Set(key, cmp.sides(inA, inB))
		case len(parts) > 0:
			restOfA, skippedOfA := separate(inA, parts)
			restOfB, skippedOfB := separate(inB, parts)
			different.Set(key, cmp.sides(restOfA, restOfB))
			skipped.Set(key, cmp.sides(skippedOfA, skippedOfB))
		default:
			different.Set(key, cmp.sides(inA, inB))
		}
	}
	report := item.NewObject(4).Set("keys", keys).Set("same", same).Set("different", different)
	if skipped.Len() > 0 {
		report.Set("skipped", skipped)
	}
	return report
}

// skippedWithin returns the skipped paths below a field. Reports name them from version 2.1.
func (cmp *comparison) skippedWithin(key string) []field.Path {
	var parts []field.Path
	for _, path := range cmp.skipped {
		if rest, below := strings.CutPrefix(path.String(), key+"."); below && cmp.version >= 2.1 {
			parts = append(parts, field.Dotted(rest))
		}
	}
	return parts
}

// separate takes parts out of a value, if it is an object.
func separate(value item.Value, parts []field.Path) (rest, taken item.Value) {
	object, removed := item.AsObject(value), item.NewObject(len(parts))
	if object == nil {
		return value, removed
	}
	for _, part := range parts {
		if inner := part.Get(object); inner != nil {
			removed.Set(part.String(), inner)
			object = part.Unset(object)
		}
	}
	return object, removed
}

func (cmp *comparison) sides(inA, inB item.Value) *item.Object {
	if cmp.version >= 2 {
		return item.NewObject(2).Set("inputA", field.OrNull(inA)).Set("inputB", field.OrNull(inB))
	}
	truthyOrNull := func(value item.Value) item.Value {
		if item.Truthy(value) {
			return value
		}
		return item.Null{}
	}
	return item.NewObject(2).Set("input1", truthyOrNull(inA)).Set("input2", truthyOrNull(inB))
}
