package field

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Merger lays one object over another, and changes neither.
type Merger struct {
	// Deep merges nested objects by key, and arrays by position.
	Deep bool
	// KeepFilled stops null and "" from replacing a value.
	KeepFilled bool
}

// Merge returns the fields of both. The new keys of over come last.
func (m Merger) Merge(under, over *item.Object) *item.Object {
	merged := under.Clone()
	for key, value := range over.All() {
		merged.Set(key, m.MergeValues(under.Get(key), value))
	}
	return merged
}

// MergeValues is Merge for any two values. Nil is a missing one.
func (m Merger) MergeValues(under, over item.Value) item.Value {
	switch {
	case under == nil:
		return over
	case over == nil, m.KeepFilled && (item.IsMissing(over) || over == item.String("")):
		return under
	case !m.Deep:
		return over
	}
	switch over := over.(type) {
	case *item.Object:
		if object, ok := under.(*item.Object); ok {
			return m.Merge(object, over)
		}
		if array, ok := under.(item.Array); ok {
			return array
		}
	case item.Array:
		merged := slices.Clone(item.AsArray(under))
		shared := min(len(merged), len(over))
		for i := range shared {
			merged[i] = m.MergeValues(merged[i], over[i])
		}
		return append(merged, over[shared:]...)
	}
	return over
}
