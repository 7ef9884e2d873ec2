package data

import (
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func itemListsSpec() node.Spec {
	shared := []string{"splitOutItems", "sort", "limit", "removeDuplicates", "summarize"}
	operation := node.Parameter{Path: "operation", Default: item.String("splitOutItems"), Doc: "The node to act as."}
	early, late := operation, operation
	early.Before, early.Choices = 3, slices.Concat(shared, []string{"aggregateItems"})
	late.Since, late.Choices = 3, slices.Concat(shared, []string{"concatenateItems"})
	return node.Spec{
		Type:     "n8n-nodes-base.itemLists",
		Name:     "Item Lists",
		Versions: []float64{1, 2, 2.1, 2.2, 3, 3.1},
		Doc: "The node that Split Out, Aggregate, Sort, Limit, Remove Duplicates and Summarize replaced. " +
			"Before version 3, lists of fields are collections of `fields` with a `fieldName` each. Before 2.1, a field that no item has is an error.",
		Parameters: slices.Concat(
			[]node.Parameter{early, late},
			forOperation(splitOutParameters(), "splitOutItems"),
			forOperation(aggregateParameters(), "aggregateItems", "concatenateItems"),
			forOperation(sortParameters(), "sort"),
			forOperation(limitParameters(), "limit"),
			forOperation(duplicateParameters(), "removeDuplicates"),
			forOperation(summarizeParameters(), "summarize"),
		),
		Compile: compileItemLists,
	}
}

func forOperation(parameters []node.Parameter, operations ...string) []node.Parameter {
	for i := range parameters {
		parameters[i].When = node.When{"operation": operations}
	}
	return parameters
}

func compileItemLists(config *node.Config) (node.Program, error) {
	version := config.Node.Version
	switch config.Literal("operation") {
	case "splitOutItems":
		if version < 2 {
			return node.Program{Each: splitOutV1}, nil
		}
		return node.Program{Each: func(c *node.Context) error { return splitOutChecked(c, version) }}, nil
	case "aggregateItems", "concatenateItems":
		return node.Program{All: func(c *node.Context) error { return aggregateChecked(c, version) }}, nil
	case "sort":
		return node.Program{All: sortItems}, nil
	case "limit":
		return node.Program{All: limit}, nil
	case "removeDuplicates":
		if version >= 3.1 {
			return node.Program{All: anyType.removeDuplicates}, nil
		}
		return node.Program{All: sameType.removeDuplicates}, nil
	case "summarize":
		dialect := summaryDialect{itemLists: true, needsFields: version < 2.1, numericExtremes: version < 3, rawNames: version < 2}
		return node.Program{All: func(c *node.Context) error { return summarize(c, dialect) }}, nil
	}
	return node.Program{}, node.Unsupported("an expression for the operation")
}

func splitOutChecked(c *node.Context, version float64) error {
	for _, path := range nameList(c, "fieldToSplitOut", usesDots(c)) {
		switch value := path.Get(c.Item().JSON); {
		case value == nil && version < 2.1:
			return fmt.Errorf("item %d has no field %q", c.Index, path)
		case value != nil && !field.IsComposite(value) && version < 2.2:
			return fmt.Errorf("field %q, item %d: %w", path, c.Index, field.Mismatch(value, "array"))
		}
	}
	return splitOut(c)
}

// splitOutV1 splits one array, and puts the other fields before its element.
func splitOutV1(c *node.Context) error {
	in, dotted, include := c.Item(), usesDots(c), c.Text("include")
	path, destination := field.Named(c.Text("fieldToSplitOut"), dotted), c.Text("options.destinationFieldName")
	list, ok := path.Get(in.JSON).(item.Array)
	if !ok {
		return fmt.Errorf("field %q, item %d: %w", path, c.Index, field.Mismatch(path.Get(in.JSON), "array"))
	}
	others := otherFields(c, []field.Path{path})
	if err := affordCopies(c, others, len(list)); err != nil {
		return err
	}
	unwrap := include == "noOtherFields" && destination == ""
	if destination == "" {
		destination = path.String()
	}
	for _, element := range list {
		if unwrap && (field.IsComposite(element) || item.IsMissing(element)) {
			c.Emit(in.With(asObject(element).Clone()))
		} else {
			c.Emit(in.With(others.Clone().Set(destination, element)))
		}
	}
	return nil
}

func aggregateChecked(c *node.Context, version float64) error {
	if version < 2.1 && c.Text("aggregate") == "aggregateIndividualFields" {
		for _, entry := range item.AsArray(c.Value("fieldsToAggregate.fieldToAggregate")) {
			path := field.Named(item.AsObject(entry).Text("fieldToAggregate"), usesDots(c))
			if err := requireField(c.Batch(), path); err != nil && !c.Bool("options.keepMissing") {
				return err
			}
		}
	}
	return aggregate(c)
}
