package data

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func summarizeSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.summarize",
		Name:     "Summarize",
		Versions: []float64{1, 1.1},
		Doc: "Counts, sums or gathers fields, over all items or for each group. Sums and averages take numbers only, not digits in text. " +
			"Version 1 turns the values of groups into text.",
		Parameters: append(summarizeParameters(),
			node.Parameter{Path: "options.continueIfFieldNotFound", Before: 1.1, Default: item.Bool(false), Doc: "Do not fail when no item has a field."}),
		Compile: func(config *node.Config) (node.Program, error) {
			return node.Program{All: func(c *node.Context) error {
				isFirst := config.Node.Version < 1.1
				return summarize(c, summaryDialect{textGroups: isFirst, needsFields: isFirst && !c.Bool("options.continueIfFieldNotFound")})
			}}, nil
		},
	}
}

func summarizeParameters() []node.Parameter {
	return []node.Parameter{
		{
			Path: "fieldsToSummarize.values",
			Doc: "Each has a `field` and an `aggregation`: append, average, concatenate, count, countUnique, max, min or sum. " +
				"`includeEmpty` takes in null, empty and missing values; `separateBy` and `customSeparator` go between concatenated ones.",
		},
		{Path: "fieldsToSplitBy", Doc: "The fields to group by, with commas between."},
		{Path: "options.outputFormat", Default: item.String("separateItems"), Choices: []string{"separateItems", "singleItem"}, Doc: "An item for each group, or one nested item."},
		{Path: "options.skipEmptySplitFields", Default: item.Bool(false), Doc: "Leave out items that have no value to group by."},
		disableDotNotation(),
	}
}

// summaryDialect is what differs between the versions of Summarize and of Item Lists.
type summaryDialect struct {
	// textGroups groups by a value's text, and needsFields fails when no item has a summarized field.
	textGroups, needsFields bool
	// itemLists orders groups like an object's keys, names them before the results, and never counts empty values.
	itemLists bool
	// numericExtremes leaves all but numbers out of min and max.
	numericExtremes bool
	// rawNames leaves dots, spaces and brackets in the output's names.
	rawNames bool
}

type summary struct {
	summaryDialect
	aggregations []aggregation
	splitBy      []field.Path
	skipEmpty    bool
}

// group is the items that share one value of a field.
type group struct {
	value item.Value
	items []item.Item
}

func summarize(c *node.Context, dialect summaryDialect) error {
	s := &summary{summaryDialect: dialect, splitBy: nameList(c, "fieldsToSplitBy", usesDots(c)), skipEmpty: c.Bool("options.skipEmptySplitFields")}
	if err := s.readAggregations(c); err != nil {
		return err
	}
	if len(s.splitBy) > item.MaxDepth {
		return fmt.Errorf("there are more than %d fields to split by", item.MaxDepth)
	}
	if c.Text("options.outputFormat") == "singleItem" {
		c.Emit(item.Item{JSON: s.nested(c, c.Batch(), s.splitBy), From: item.FromAll(c.Batch()...)})
	} else {
		s.emitRows(c, c.Batch(), nil)
	}
	return c.Interrupted()
}

func (s *summary) readAggregations(c *node.Context) error {
	named := false
	for _, entry := range item.AsArray(c.Value("fieldsToSummarize.values")) {
		next, err := newAggregation(item.AsObject(entry), usesDots(c), s.summaryDialect)
		if err != nil {
			return err
		}
		if s.needsFields && next.path.String() != "" {
			if err := requireField(c.Batch(), next.path); err != nil {
				return err
			}
		}
		s.aggregations, named = append(s.aggregations, next), named || next.path.String() != ""
	}
	if !named {
		return errors.New("no field to summarize is given")
	}
	if s.itemLists && !s.rawNames {
		slices.SortStableFunc(s.aggregations, func(a, b aggregation) int { return renamingRank(a.name) - renamingRank(b.name) })
	}
	return nil
}

func (s *summary) nested(c *node.Context, items []item.Item, splitBy []field.Path) *item.Object {
	if len(splitBy) == 0 {
		return s.row(items, nil)
	}
	out := item.NewObject(0)
	for _, g := range s.split(items, splitBy[0]) {
		if c.Interrupted() != nil {
			break
		}
		out.Set(field.Text(g.value), s.nested(c, g.items, splitBy[1:]))
	}
	return out
}

// emitRows emits the groups below the one that has the given values, depth first.
func (s *summary) emitRows(c *node.Context, items []item.Item, values []item.Value) {
	if len(values) == len(s.splitBy) {
		c.Emit(item.Item{JSON: s.row(items, values), From: item.FromAll(items...)})
		return
	}
	for _, g := range s.split(items, s.splitBy[len(values)]) {
		if c.Interrupted() != nil {
			return
		}
		s.emitRows(c, g.items, append(values, g.value))
	}
}

func (s *summary) split(items []item.Item, by field.Path) []*group {
	var groups []*group
	byValue := map[item.Value]*group{}
	for _, it := range items {
		value, empty := s.groupValue(by.Get(it.JSON))
		if empty && s.skipEmpty {
			continue
		}
		same := byValue[value]
		if same == nil {
			same = &group{value: value}
			byValue[value], groups = same, append(groups, same)
		}
		same.items = append(same.items, it)
	}
	if s.itemLists {
		order := item.NewObject(len(groups))
		for _, g := range groups {
			order.Set(item.Text(g.value), g.value)
		}
		for i, ordered := range order.Fields() {
			groups[i] = byValue[ordered.Value]
		}
	}
	return groups
}

func (s *summary) groupValue(value item.Value) (scalar item.Value, empty bool) {
	_, isNumber := item.AsNumber(value)
	empty = !isNumber && !item.Truthy(value)
	switch {
	case s.itemLists:
		return item.String(field.JSONText(value)), empty && value != item.Null{}
	case s.textGroups:
		return item.String(field.JSONText(value)), value == item.String("")
	case field.IsComposite(value):
		return item.String(item.JSON(value)), false
	}
	return value, empty
}

// row returns the results for one group, with the values that it was split by.
func (s *summary) row(items []item.Item, values []item.Value) *item.Object {
	row := item.NewObject(len(s.aggregations) + len(values))
	for i := 0; s.itemLists && i < len(values); i++ {
		row.Set(s.outputName(s.splitBy[i].String()), values[i])
	}
	for _, next := range s.aggregations {
		row.Set(s.outputName(next.name), next.over(items))
	}
	for i, value := range slices.Backward(values) {
		if value != nil {
			row.Set(s.outputName(s.splitBy[i].String()), value)
		}
	}
	return row
}

func (s *summary) outputName(name string) string {
	if s.rawNames {
		return name
	}
	return strings.Map(func(r rune) rune {
		switch r {
		case '[', ']', '"':
			return -1
		case '.', ' ':
			return '_'
		}
		return r
	}, name)
}

// renamingRank orders the results of Item Lists, where a name moves to the end
// when it loses its brackets, and again when it loses its dots and spaces.
func renamingRank(name string) int {
	rank := 0
	if strings.ContainsAny(name, `[]"`) {
		rank++
	}
	if strings.ContainsAny(name, ". ") {
		rank += 2
	}
	return rank
}
