package data

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// shortList is the length below which JavaScript engines sort by binary insertion alone.
const shortList = 64

func sortSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.sort",
		Name:     "Sort",
		Versions: []float64{1},
		Doc: "Orders items by fields, at random or by code. Text is compared without case, and ties keep their order. " +
			"JavaScript cannot order some pairs of values, such as a missing one and a number. In a list of fewer than 64 items, those end up where they do in n8n. " +
			"In a longer list they are ordered by type, with missing values last; n8n can leave such a list unsorted.",
		Parameters: sortParameters(),
		Compile:    func(*node.Config) (node.Program, error) { return node.Program{All: sortItems}, nil },
	}
}

func sortParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "type", Default: item.String("simple"), Choices: []string{"simple", "random", "code"}, Doc: "What decides the order."},
		{Path: "sortFieldsUi.sortField", Doc: "The keys: `fieldName`, and an `order` of ascending or descending."},
		{
			Path: "code", Doc: "JavaScript that compares the items `a` and `b`, and returns a number.",
			Default: item.String("return a.json.myField < b.json.myField ? -1 : a.json.myField > b.json.myField ? 1 : 0;"),
		},
		disableDotNotation(),
	}
}

func sortItems(c *node.Context) error {
	switch c.Text("type") {
	case "random":
		items := slices.Clone(c.Batch())
		chance := rand.New(rand.NewPCG(c.World.Random(), c.World.Random()))
		chance.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
		c.Emit(items...)
		return nil
	case "code":
		return sortByCode(c)
	}
	return sortByFields(c)
}

func sortByCode(c *node.Context) error {
	code := c.Text("code")
	if !strings.Contains(code, "return") {
		return errors.New("the code to sort by has no return statement")
	}
	sorted, err := expr.SortByCode(&c.Scope, code, c.Batch())
	c.Emit(sorted...)
	return err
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
		path := field.Named(item.AsObject(entry).Text("fieldName"), usesDots(c))
		if err := cmp.Or(c.Interrupted(), requireField(items, path)); err != nil {
			return err
		}
		keys = append(keys, readSortKey(items, path, item.AsObject(entry).Text("order")))
	}
	if len(keys) == 0 {
		return errors.New("no field to sort by is given")
	}
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	if len(order) < shortList {
		insertionSort(order, byKeys(keys, lessOrElseGreater))
	} else {
		compare := byKeys(keys, valueOrElseType)
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(compare(a, b), a-b) })
	}
	sorted := make([]item.Item, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	c.Emit(sorted...)
	return nil
}

func readSortKey(items []item.Item, path field.Path, order string) sortKey {
	key := sortKey{values: make([]item.Value, len(items)), direction: 1}
	if order == "descending" {
		key.direction = -1
	}
	for i, in := range items {
		key.values[i] = field.LowerCase(path.Get(in.JSON))
	}
	return key
}

func byKeys(keys []sortKey, compare func(a, b item.Value) int) func(a, b int) int {
	return func(a, b int) int {
		for _, key := range keys {
			if order := compare(key.values[a], key.values[b]); order != 0 {
				return order * key.direction
			}
		}
		return 0
	}
}

// compareKeys compares two texts as text, and anything else as numbers.
func compareKeys(a, b item.Value) (order int, ordered bool) {
	if field.IsComposite(a) || field.IsComposite(b) {
		a = item.Number(field.Number(a))
	}
	return field.Compare(a, b)
}

// lessOrElseGreater is n8n's comparison, by which two values without an order are each greater than the other.
func lessOrElseGreater(a, b item.Value) int {
	if order, _ := compareKeys(a, b); order < 0 {
		return -1
	}
	if item.Equal(a, b) {
		return 0
	}
	return 1
}

func valueOrElseType(a, b item.Value) int {
	if order, ordered := compareKeys(a, b); ordered {
		return order
	}
	return strings.Compare(item.TypeName(a), item.TypeName(b))
}

// insertionSort is the first phase of Timsort: it takes the leading run, and inserts the rest by bisection.
// With a comparison that is no true order, only the same steps give the same result as JavaScript.
func insertionSort(order []int, compare func(a, b int) int) {
	if len(order) < 2 {
		return
	}
	sorted, descending := 2, compare(order[1], order[0]) < 0
	for sorted < len(order) && (compare(order[sorted], order[sorted-1]) < 0) == descending {
		sorted++
	}
	if descending {
		slices.Reverse(order[:sorted])
	}
	for ; sorted < len(order); sorted++ {
		next, low, high := order[sorted], 0, sorted
		for low < high {
			if middle := (low + high) / 2; compare(next, order[middle]) < 0 {
				high = middle
			} else {
				low = middle + 1
			}
		}
		copy(order[low+1:], order[low:sorted])
		order[low] = next
	}
}
