// Package data holds the nodes that reshape, sort, group and compare items.
package data

import (
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	return []node.Spec{
		setSpec(), splitOutSpec(), aggregateSpec(), sortSpec(), limitSpec(),
		removeDuplicatesSpec(), summarizeSpec(), renameKeysSpec(), compareDatasetsSpec(), itemListsSpec(),
	}
}

func disableDotNotation() node.Parameter {
	return node.Parameter{Path: "options.disableDotNotation", Default: item.Bool(false), Doc: "Take dots and brackets in field names literally."}
}

func usesDots(c *node.Context) bool { return !c.Bool("options.disableDotNotation") }

// nameList returns the names in a parameter: text with commas or, in Item
// Lists before version 3, a collection of `fields` with a `fieldName` each.
func nameList(c *node.Context, path string, dotted bool) []field.Path {
	value := c.Value(path)
	if item.AsObject(value) == nil {
		return field.List(value, dotted)
	}
	var paths []field.Path
	for _, entry := range item.AsArray(item.At(value, "fields")) {
		paths = append(paths, field.Named(item.AsObject(entry).Text("fieldName"), dotted))
	}
	return paths
}

// requiredNames is nameList for a parameter that must name at least one field.
func requiredNames(c *node.Context, path string, dotted bool) []field.Path {
	paths := nameList(c, path, dotted)
	if len(paths) == 0 {
		c.Fail(fmt.Errorf("parameter %s names no field", path))
	}
	return paths
}

// requireField fails if no item has a field.
func requireField(items []item.Item, path field.Path) error {
	if !slices.ContainsFunc(items, func(it item.Item) bool { return path.Get(it.JSON) != nil }) {
		return fmt.Errorf("no item has the field %q", path)
	}
	return nil
}
