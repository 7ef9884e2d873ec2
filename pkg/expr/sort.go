package expr

import (
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// SortByCode returns items in the order that code gives: the body of a function that compares the items a and b.
func SortByCode(scope *Scope, code string, items []item.Item) ([]item.Item, error) {
	inner := *scope
	inner.Inputs, inner.Index = [][]item.Item{items}, 0
	order, err := CompileScript(code, comparator).Run(&inner, nil)
	if err != nil {
		return nil, err
	}
	sorted := make([]item.Item, 0, len(items))
	for _, entry := range item.AsArray(order) {
		n, isNumber := entry.(item.Number)
		if index, ok := position(n, len(items)); ok && isNumber {
			sorted = append(sorted, items[index])
		}
	}
	if len(sorted) != len(items) {
		return nil, fault.New(fault.Script, "the code changed JavaScript's built-ins so that sorting lost items")
	}
	return sorted, nil
}
