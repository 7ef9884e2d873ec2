package expr

import (
	"errors"

	"github.com/belay-engine/belay/pkg/item"
)

// SortByCode returns items in the order that code gives: the body of a function that compares the items a and b.
func SortByCode(*Scope, string, []item.Item) ([]item.Item, error) {
	return nil, errors.New("sorting by code is not built yet")
}
