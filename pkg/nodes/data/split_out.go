package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// filesField is the name that splits an item's files instead of a field.
const filesField = "$binary"

func splitOutSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.splitOut",
		Name:     "Split Out",
		Versions: []float64{1},
		Doc: "Makes an item of each element of a list. An object splits into its values, a scalar gives one item, and a missing field none. " +
			"Several fields are split side by side.",
		Parameters: splitOutParameters(),
		Compile:    func(*node.Config) (node.Program, error) { return node.Program{Each: splitOut}, nil },
	}
}

func splitOutParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "fieldToSplitOut", Doc: "The fields to split, with commas between; `$binary` splits the item's files."},
		{
			Path: "include", Default: item.String("noOtherFields"), Doc: "Which other fields each new item gets.",
			Choices: []string{"noOtherFields", "allOtherFields", "selectedOtherFields"},
		},
		{Path: "fieldsToInclude", Doc: "The selected fields, with commas between."},
		{Path: "options.destinationFieldName", Doc: "A name for the elements of each split field."},
		{Path: "options.includeBinary", Default: item.Bool(false), Doc: "Give each new item the input's files."},
		disableDotNotation(),
	}
}

// splitting is the work on one input item.
type splitting struct {
	in           item.Item
	sources      []field.Path
	destinations []field.Path
	include      string
	parts        []item.Item
}

func splitOut(c *node.Context) error {
	dotted := usesDots(c)
	s := splitting{in: c.Item(), include: c.Text("include"), destinations: nameList(c, "options.destinationFieldName", false)}
	names := c.Value("fieldToSplitOut")
	if typeName := item.TypeName(names); typeName != "string" && typeName != "array" {
		return fmt.Errorf("parameter fieldToSplitOut must be the name of a field, but has type %s", typeName)
	}
	for name := range strings.SplitSeq(item.Text(names), ",") {
		s.sources = append(s.sources, field.Named(strings.TrimPrefix(strings.TrimSpace(name), "$json."), dotted))
	}
	if len(s.destinations) > 0 && len(s.destinations) != len(s.sources) {
		return fmt.Errorf("%d fields are split, but %d destination names are given", len(s.sources), len(s.destinations))
	}
	for i := range s.sources {
		s.split(i)
	}
	if len(s.parts) == 0 {
		return nil
	}
	if s.include != "noOtherFields" {
		if err := s.addOtherFields(c); err != nil {
			return err
		}
	}
	if c.Bool("options.includeBinary") {
		for i := range s.parts {
			if s.parts[i].Files == nil {
				s.parts[i].Files = s.in.Files
			}
		}
	}
	c.Emit(s.parts...)
	return nil
}

func (s *splitting) split(source int) {
	name := s.sources[source].String()
	if name == filesField {
		for i, file := range s.in.Files {
			s.part(i).Files = item.Files{file}
		}
		return
	}
	if len(s.destinations) > 0 {
		name = s.destinations[source].String()
	}
	unwrap := s.include == "noOtherFields" && len(s.sources) == 1 && len(s.destinations) == 0
	list := elements(s.sources[source].Get(s.in.JSON))
	s.parts = slices.Grow(s.parts, max(len(list)-len(s.parts), 0))
	for i, element := range list {
		if unwrap && field.IsComposite(element) {
			s.parts = append(s.parts, s.in.With(asObject(element)))
		} else {
			s.part(i).Object().Set(name, element)
		}
	}
}

// part returns the item at an index, which is at most one past the last.
func (s *splitting) part(index int) *item.Item {
	if index == len(s.parts) {
		s.parts = append(s.parts, s.in.With(item.NewObject(len(s.sources))))
	}
	return &s.parts[index]
}

func (s *splitting) addOtherFields(c *node.Context) error {
	others := otherFields(c, s.sources)
	if err := affordCopies(c, others, len(s.parts)); err != nil {
		return err
	}
	for i, part := range s.parts {
		joined, rest := part.Object(), others
		if s.include == "allOtherFields" {
			joined, rest = others.Clone(), joined
		}
		for key, value := range rest.All() {
			joined.Set(key, value)
		}
		s.parts[i].JSON = joined
	}
	return nil
}

// otherFields returns the current item's fields that every part of it gets.
func otherFields(c *node.Context, split []field.Path) *item.Object {
	in, others := c.Item().Object(), item.NewObject(0)
	switch c.Text("include") {
	case "allOtherFields":
		others = in.Clone()
		for _, path := range split {
			path.Remove(others)
		}
	case "selectedOtherFields":
		for _, path := range requiredNames(c, "fieldsToInclude", usesDots(c)) {
			if value := path.Get(in); value != nil {
				others.Set(path.String(), value)
			}
		}
	}
	return others
}

// affordCopies counts only the object's own fields, because copies share their values.
func affordCopies(c *node.Context, object *item.Object, copies int) error {
	const bytesPerField = 64
	return c.Afford(object.Len() * copies * bytesPerField)
}

func elements(value item.Value) item.Array {
	switch value := value.(type) {
	case nil:
		return nil
	case item.Array:
		return value
	case *item.Object:
		values := make(item.Array, 0, value.Len())
		for _, inner := range value.All() {
			values = append(values, inner)
		}
		return values
	}
	return item.Array{value}
}

// asObject returns an object as it is, and an array as an object with its indexes for keys.
func asObject(value item.Value) *item.Object {
	array, ok := value.(item.Array)
	if !ok {
		return item.AsObject(value)
	}
	object := item.NewObject(len(array))
	for i, element := range array {
		object.Set(item.Number(i).String(), element)
	}
	return object
}
