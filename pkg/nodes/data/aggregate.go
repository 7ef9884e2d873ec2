package data

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func aggregateSpec() node.Spec {
	return node.Spec{
		Type:       "n8n-nodes-base.aggregate",
		Name:       "Aggregate",
		Versions:   []float64{1},
		Doc:        "Gathers fields of all items, or the whole items, into lists in one item.",
		Parameters: aggregateParameters(),
		Compile:    func(*node.Config) (node.Program, error) { return node.Program{All: aggregate}, nil },
	}
}

func aggregateParameters() []node.Parameter {
	return []node.Parameter{
		{
			Path: "aggregate", Default: item.String("aggregateIndividualFields"), Doc: "Gather single fields, or whole items.",
			Choices: []string{"aggregateIndividualFields", "aggregateAllItemData"},
		},
		{Path: "fieldsToAggregate.fieldToAggregate", Doc: "The fields: `fieldToAggregate`, and with `renameField` an `outputFieldName`."},
		{Path: "destinationFieldName", Default: item.String("data"), Doc: "The field that holds the whole items."},
		{
			Path: "include", Default: item.String("allFields"), Doc: "Which fields of the whole items to keep.",
			Choices: []string{"allFields", "specifiedFields", "allFieldsExcept"},
		},
		{Path: "fieldsToInclude", Doc: "The specified fields, with commas between."},
		{Path: "fieldsToExclude", Doc: "The fields to leave out, with commas between."},
		{Path: "options.mergeLists", Default: item.Bool(false), Doc: "Add the elements of a list, not the list."},
		{Path: "options.keepMissing", Default: item.Bool(false), Doc: "Keep null and missing values, as null."},
		{Path: "options.includeBinaries", Default: item.Bool(false), Doc: "Gather the items' files too, numbering names that clash."},
		{Path: "options.keepOnlyUnique", Default: item.Bool(false), Doc: "Gather files with the same content once. n8n goes by size and type alone."},
		disableDotNotation(),
	}
}

func aggregate(c *node.Context) error {
	gather := gatherFields
	if c.Text("aggregate") == "aggregateAllItemData" {
		gather = gatherItems
	}
	json, err := gather(c)
	if err != nil {
		return err
	}
	result := item.Item{JSON: json, From: item.FromAll(c.Batch()...)}
	if c.Bool("options.includeBinaries") {
		result.Files = gatherFiles(c.Batch(), c.Bool("options.keepOnlyUnique"))
	}
	c.Emit(result)
	return nil
}

func gatherFields(c *node.Context) (*item.Object, error) {
	entries := item.AsArray(c.Value("fieldsToAggregate.fieldToAggregate"))
	dotted, out, taken := usesDots(c), item.NewObject(len(entries)), map[string]bool{}
	for _, entry := range entries {
		entry := item.AsObject(entry)
		source := field.Named(entry.Text("fieldToAggregate"), dotted)
		name, destination := source.String(), source.Leaf()
		if item.Truthy(entry.Get("renameField")) {
			if name = entry.Text("outputFieldName"); name != "" {
				destination = name
			}
		}
		if taken[name] {
			return nil, fmt.Errorf("the output field %q is used more than once", name)
		}
		taken[name] = true
		if source.String() != "" {
			c.Fail(field.Named(destination, dotted).Put(out, gatherValues(c, source)))
		}
		if err := c.Interrupted(); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func gatherValues(c *node.Context, source field.Path) item.Array {
	keepMissing, mergeLists := c.Bool("options.keepMissing"), c.Bool("options.mergeLists")
	values := make(item.Array, 0, len(c.Batch()))
	for _, in := range c.Batch() {
		value := source.Get(in.JSON)
		list, isList := value.(item.Array)
		if isList && !keepMissing && slices.ContainsFunc(list, item.IsMissing) {
			list = slices.DeleteFunc(slices.Clone(list), item.IsMissing)
			value = list
		}
		switch {
		case isList && mergeLists:
			values = append(values, list...)
		case keepMissing || !item.IsMissing(value):
			values = append(values, field.OrNull(value))
		}
	}
	return values
}

func gatherItems(c *node.Context) (*item.Object, error) {
	include := c.Text("include")
	var names []field.Path
	switch include {
	case "specifiedFields":
		names = nameList(c, "fieldsToInclude", false)
	case "allFieldsExcept":
		names = nameList(c, "fieldsToExclude", false)
	}
	named := map[string]bool{}
	for _, name := range names {
		named[name.String()] = true
	}
	keep := func(key string) bool { return named[key] == (include == "specifiedFields") }
	list := make(item.Array, 0, len(c.Batch()))
	for _, in := range c.Batch() {
		if len(named) == 0 {
			list = append(list, in.JSON)
			continue
		}
		if kept := keepKeys(in.Object(), keep); kept.Len() > 0 {
			list = append(list, kept)
		}
	}
	return item.NewObject(1).Set(c.Text("destinationFieldName"), list), nil
}

func keepKeys(object *item.Object, keep func(key string) bool) *item.Object {
	kept := item.NewObject(object.Len())
	for key, value := range object.All() {
		if keep(key) {
			kept.Set(key, value)
		}
	}
	return kept
}

func gatherFiles(items []item.Item, onlyUnique bool) item.Files {
	var files item.Files
	seen := map[[sha256.Size]byte]bool{}
	// clashes maps each name in use to the last number that was tried after it.
	clashes := map[string]int{}
	for _, in := range items {
		for _, file := range in.Files {
			if onlyUnique {
				sum := sha256.Sum256(file.Data)
				if seen[sum] {
					continue
				}
				seen[sum] = true
			}
			for base := file.Property; ; {
				if _, taken := clashes[file.Property]; !taken {
					break
				}
				clashes[base]++
				file.Property = fmt.Sprintf("%s_%d", base, clashes[base])
			}
			clashes[file.Property] = 0
			files = append(files, file)
		}
	}
	return files
}
