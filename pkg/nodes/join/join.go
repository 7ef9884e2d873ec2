// Package join pairs the items of two inputs by their fields, for Merge and
// Compare Datasets. It hashes, so its cost follows the inputs and not their product.
package join

import (
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Rule says which items match.
type Rule struct {
	// Left and Right hold the fields of each input, pair by pair.
	Left, Right []field.Path
	Equality    Equality
	// FirstOnly matches a left item with no more than the first right one.
	FirstOnly bool
}

// ReadFields fills in the rule's fields from a list of `field1` and `field2` pairs.
func (r *Rule) ReadFields(pairs item.Value, dotted bool) error {
	for i, pair := range item.AsArray(pairs) {
		left, right := item.AsObject(pair).Text("field1"), item.AsObject(pair).Text("field2")
		if left == "" || right == "" {
			return fmt.Errorf("pair %d of the fields to match lacks a name", i+1)
		}
		r.Left, r.Right = append(r.Left, field.Named(left, dotted)), append(r.Right, field.Named(right, dotted))
	}
	if len(r.Left) == 0 {
		return errors.New("no fields to match are given")
	}
	return nil
}

// RequireFields fails if no item of an input has one of its fields.
func (r *Rule) RequireFields(left, right []item.Item) error {
	for input, paths := range [][]field.Path{r.Left, r.Right} {
		items := [][]item.Item{left, right}[input]
		for _, path := range paths {
			if !slices.ContainsFunc(items, func(it item.Item) bool { return path.Get(it.JSON) != nil }) {
				return fmt.Errorf("no item of input %d has the field %q", input+1, path)
			}
		}
	}
	return nil
}

// Result is how the items of two inputs match. Every list is in input order.
type Result struct {
	MatchedLeft, MatchedRight []item.Item
	OnlyLeft, OnlyRight       []item.Item

	right []item.Item
	// partners holds the matches of each item of MatchedLeft.
	partners []*matches
}

// matches are the right items that go with one key. Left items with that key share them.
type matches struct {
	indexes []int
	// bytes is their footprint, once it has been asked for.
	bytes int
}

// Match matches two inputs. An item that lacks one of its fields matches nothing.
func (r *Rule) Match(c *node.Context, left, right []item.Item) (*Result, error) {
	index, result := newIndex(r, right), &Result{right: right}
	for _, it := range left {
		if err := c.Interrupted(); err != nil {
			return nil, err
		}
		found := index.matchesOf(it)
		if len(found.indexes) == 0 {
			result.OnlyLeft = append(result.OnlyLeft, it)
			continue
		}
		result.MatchedLeft, result.partners = append(result.MatchedLeft, it), append(result.partners, found)
	}
	for i, it := range right {
		if index.taken[i] {
			result.MatchedRight = append(result.MatchedRight, it)
		} else {
			result.OnlyRight = append(result.OnlyRight, it)
		}
	}
	return result, nil
}

// Cross returns the result in which every left item matches every right one.
func Cross(left, right []item.Item) *Result {
	all := &matches{indexes: make([]int, len(right))}
	for i := range all.indexes {
		all.indexes[i] = i
	}
	return &Result{MatchedLeft: left, MatchedRight: right, right: right, partners: slices.Repeat([]*matches{all}, len(left))}
}

// EachPair visits the matching pairs, unless an item for each would break the execution's limit on data.
func (r *Result) EachPair(c *node.Context, visit func(left, right item.Item)) error {
	limit, bytes := c.Limits.ExecutionBytes, 0
	for i, found := range r.partners {
		if found.bytes == 0 {
			for _, index := range found.indexes {
				found.bytes += item.Footprint(r.right[index].JSON, limit)
			}
		}
		bytes += found.bytes + len(found.indexes)*item.Footprint(r.MatchedLeft[i].JSON, limit)
		if err := c.Afford(bytes); err != nil {
			return err
		}
	}
	for i, found := range r.partners {
		for _, index := range found.indexes {
			if err := c.Interrupted(); err != nil {
				return err
			}
			visit(r.MatchedLeft[i], r.right[index])
		}
	}
	return nil
}
