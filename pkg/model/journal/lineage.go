package journal

import (
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

type ancestryKey struct {
	ref  item.Ref
	node string
}

// ancestry is what a search found: no item, one, or several.
type ancestry struct {
	ref   item.Ref
	count int
}

func (a ancestry) merge(b ancestry) ancestry {
	switch {
	case a.count == 0:
		return b
	case b.count == 0 || a == b:
		return a
	}
	return ancestry{count: 2}
}

// shortWalk is how many steps a search takes before its result is worth keeping.
const shortWalk = 16

// Ancestor returns the address of the item of a node that an input item
// descends from. It follows pointers and never scans a node's items.
func (r *Runs) Ancestor(of item.Item, node string) (item.Ref, error) {
	runs := r.Of(node)
	if len(runs) == 0 {
		return item.Ref{}, fault.New(fault.Expression, "node %q has not run", node)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch found := r.search(of.From, runs[0]); found.count {
	case 0:
		return item.Ref{}, fault.New(fault.Expression, "this item does not descend from an item of node %q; use first(), last() or all()", node)
	case 1:
		return found.ref, nil
	}
	return item.Ref{}, fault.New(fault.Expression, "this item descends from several items of node %q; use first(), last() or all()", node)
}

// search keeps the results of long walks and of forks, so that a loop of many
// passes or an aggregate of many items is walked once.
func (r *Runs) search(from []item.Ref, first *Run) ancestry {
	var result ancestry
	for _, start := range from {
		found, worthKeeping := r.walk(start, first)
		if worthKeeping {
			if r.ancestry == nil {
				r.ancestry = map[ancestryKey]ancestry{}
			}
			r.ancestry[ancestryKey{start, first.Node}] = found
		}
		if result = result.merge(found); result.count > 1 {
			break
		}
	}
	return result
}

func (r *Runs) walk(ref item.Ref, first *Run) (found ancestry, worthKeeping bool) {
	for steps := 0; int(ref.Run) >= first.Seq; steps++ {
		if r.all[ref.Run].Node == first.Node {
			return ancestry{ref, 1}, steps > shortWalk
		}
		if known, ok := r.ancestry[ancestryKey{ref, first.Node}]; ok {
			return known, steps > 0
		}
		parents := r.At(ref).From
		if len(parents) != 1 {
			found = r.search(parents, first)
			if r.ancestry == nil {
				r.ancestry = map[ancestryKey]ancestry{}
			}
			r.ancestry[ancestryKey{ref, first.Node}] = found
			return found, steps > shortWalk
		}
		ref = parents[0]
	}
	return ancestry{}, false
}
