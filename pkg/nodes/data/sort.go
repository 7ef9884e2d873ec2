package data

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/field"
	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/node"
)

func sortSpec() node.Spec {
	return node.Spec{
		Type:       "n8n-nodes-base.sort",
		Name:       "Sort",
		Versions:   []float64{1},
		Doc:        "Orders items by fields, at random or by code. Text is compared without case, and ties keep their order.",
		Parameters: sortParameters(),
		Compile:    func(*node.Config) (node.Program, error) { return node.Program{All: sortItems}, nil },
	}
}

func sortParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "type", Default: item.String("simple"), Choices: []string{"simple", "random", "code"}, Doc: "What decides the order."},
		{Path: "sortFieldsUi.sortField", Doc: "The keys: `fieldName`, and an `order` of ascending or descending."},
		disableDotNotation(),
	}
}

func sortItems(c *node.Context) error {
	if c.Text("type") == "random" {
		items := slices.Clone(c.Batch())
		chance := rand.New(rand.NewPCG(c.World.Random(), c.World.Random()))
		chance.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		c.Emit(items...)
		return nil
	}
	return sortByFields(c)
}

// sortKey holds one field of every item, read once.
type sortKey struct {
	values []item.Value
	// direction is 1 for ascending and -1 for descending.
	direction int
}

func sortByFields(c *node.Context) error {
	items := c.Batch()
	var keys []sortKey
	for _, entry := range item.AsArray(c.Value("sortFieldsUi.sortField")) {
		key, err := readSortKey(items, item.AsObject(entry), usesDots(c))
		if err = cmp.Or(interrupted(c), err); err != nil {
			return err
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return errors.New("no field to sort by is given")
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		for _, key := range keys {
			if result := key.compare(a, b); result != 0 {
				return result
			}
		}
		return a - b
	})
	sorted := make([]item.Item, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	c.Emit(sorted...)
	return nil
}

func readSortKey(items []item.Item, entry *item.Object, dotted bool) (sortKey, error) {
	path := field.Named(entry.Text("fieldName"), dotted)
	key := sortKey{values: make([]item.Value, len(items)), direction: 1}
	if entry.Text("order") == "descending" {
		key.direction = -1
	}
	found := false
	for i, in := range items {
		value := path.Get(in.JSON)
		if text, ok := value.(item.String); ok {
			value = item.String(strings.ToLower(string(text)))
		}
		key.values[i], found = value, found || value != nil
	}
	if !found {
		return key, fmt.Errorf("no item has the field %q to sort by", path)
	}
	return key, nil
}

func (k sortKey) compare(a, b int) int {
	order, _ := field.Compare(k.values[a], k.values[b])
	return order * k.direction
}
