package data

import (
	"cmp"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// aggregation is one result that Summarize computes for each group.
type aggregation struct {
	name         string
	path         field.Path
	includeEmpty bool
	numbersOnly  bool
	reduce       func(values item.Array) item.Value
}

func newAggregation(entry *item.Object, dotted bool, dialect summaryDialect) (aggregation, error) {
	a := aggregation{path: field.Named(entry.Text("field"), dotted)}
	kind, includeEmpty := cmp.Or(entry.Text("aggregation"), "count"), item.Truthy(entry.Get("includeEmpty"))
	prefix := kind
	switch kind {
	case "append":
		prefix, a.includeEmpty, a.reduce = "appended", includeEmpty, appended
	case "concatenate":
		prefix, a.includeEmpty, a.reduce = "concatenated", includeEmpty, concatenated(separator(entry))
	case "count":
		a.includeEmpty, a.reduce = includeEmpty && !dialect.itemLists, count
	case "countUnique":
		prefix, a.includeEmpty, a.reduce = "unique_count", includeEmpty && !dialect.itemLists, countUnique
	case "sum":
		a.numbersOnly, a.reduce = true, sum
	case "average":
		a.numbersOnly, a.reduce = true, average
	case "min":
		a.numbersOnly, a.reduce = dialect.numericExtremes, extreme(-1)
	case "max":
		a.numbersOnly, a.reduce = dialect.numericExtremes, extreme(1)
	default:
		return a, node.Unsupported("the aggregation %q", kind)
	}
	a.name = prefix + "_" + a.path.String()
	return a, nil
}

func separator(entry *item.Object) string {
	switch given := entry.Get("separateBy"); given {
	case nil:
		return ","
	case item.String("other"):
		return entry.Text("customSeparator")
	default:
		return item.Text(given)
	}
}

func (a aggregation) over(items []item.Item) item.Value {
	values := make(item.Array, 0, len(items))
	for _, it := range items {
		value := a.path.Get(it.JSON)
		_, isNumber := item.AsNumber(value)
		isEmpty := item.IsMissing(value) || value == item.String("")
		if isNumber || !a.numbersOnly && (a.includeEmpty || !isEmpty) {
			values = append(values, value)
		}
	}
	return a.reduce(values)
}

func appended(values item.Array) item.Value {
	for i, value := range values {
		values[i] = field.OrNull(value)
	}
	return values
}

func concatenated(separator string) func(item.Array) item.Value {
	return func(values item.Array) item.Value {
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = field.JSONText(value)
		}
		return item.String(strings.Join(texts, separator))
	}
}

func count(values item.Array) item.Value { return item.Number(len(values)) }

// countUnique counts every array and object as a value of its own, as n8n does.
func countUnique(values item.Array) item.Value {
	composites, scalars := 0, map[item.Value]bool{}
	for _, value := range values {
		if field.IsComposite(value) {
			composites++
		} else {
			scalars[value] = true
		}
	}
	return item.Number(composites + len(scalars))
}

func sum(numbers item.Array) item.Value {
	total := 0.0
	for _, number := range numbers {
		total += field.Number(number)
	}
	return item.Number(total)
}

func average(numbers item.Array) item.Value {
	if len(numbers) == 0 {
		return item.Null{}
	}
	return item.Number(field.Number(sum(numbers)) / float64(len(numbers)))
}

// extreme returns the least value for an order of -1, and the greatest for 1.
func extreme(wanted int) func(item.Array) item.Value {
	return func(values item.Array) item.Value {
		var best item.Value
		for _, value := range values {
			if order, _ := field.Compare(value, best); best == nil || order == wanted {
				best = value
			}
		}
		return field.OrNull(best)
	}
}
