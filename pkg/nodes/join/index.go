package join

import (
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
)

// index finds the right items that a left one matches.
type index struct {
	*Rule
	groups map[string]*group
	// classes holds the groups that can be fuzzily equal to each other. It is empty under Exact.
	classes map[string][]*group
	// taken marks the right items that some left one has matched.
	taken []bool
	key   []byte
}

// group is the right items, if any, that have exactly some values.
type group struct {
	values  item.Array
	indexes []int
	// found is set once a left item has had these values.
	found *matches
}

func newIndex(rule *Rule, right []item.Item) *index {
	x := &index{Rule: rule, groups: make(map[string]*group, len(right)), classes: map[string][]*group{}, taken: make([]bool, len(right))}
	for i, it := range right {
		same := x.groupOf(rule.Right, it)
		if same.indexes == nil && rule.Equality != Exact {
			class := classKey(same.values)
			x.classes[class] = append(x.classes[class], same)
		}
		same.indexes = append(same.indexes, i)
	}
	return x
}

func (x *index) groupOf(paths []field.Path, it item.Item) *group {
	values := make(item.Array, len(paths))
	for i, path := range paths {
		values[i] = path.Get(it.JSON)
	}
	x.key = field.AppendKey(x.key[:0], values)
	same := x.groups[string(x.key)]
	if same == nil {
		same = &group{values: values}
		x.groups[string(x.key)] = same
	}
	return same
}

func (x *index) matchesOf(left item.Item) *matches {
	same := x.groupOf(x.Left, left)
	if same.found != nil {
		return same.found
	}
	indexes := x.equalTo(same)
	if x.FirstOnly {
		indexes = indexes[:min(len(indexes), 1)]
	}
	for _, i := range indexes {
		x.taken[i] = true
	}
	same.found = &matches{indexes: indexes}
	return same.found
}

func (x *index) equalTo(same *group) (indexes []int) {
	switch {
	case slices.Contains(same.values, nil):
		return nil
	case x.Equality == Exact:
		return same.indexes
	}
	for _, candidate := range x.classes[classKey(same.values)] {
		if slices.EqualFunc(same.values, candidate.values, x.Equality.Holds) {
			indexes = append(indexes, candidate.indexes...)
		}
	}
	slices.Sort(indexes)
	return indexes
}

func classKey(values item.Array) string {
	var key []byte
	for _, value := range values {
		key = field.AppendKey(key, class(value))
	}
	return string(key)
}
