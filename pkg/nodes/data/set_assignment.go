package data

import (
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// assignment is one field that Set writes.
type assignment struct {
	name, value *node.Param
	typeName    string
	// dotted is the parsed name, unless that is an expression.
	dotted field.Path
}

func newAssignment(name, value *node.Param, typeName string, blank item.Value) assignment {
	if value.Raw() == nil {
		value = node.NewParam(blank)
	}
	return assignment{name: name, value: value, typeName: typeName, dotted: field.Dotted(item.Text(name.Raw()))}
}

func compileAssignments(list *node.Param) []assignment {
	var compiled []assignment
	for _, entry := range list.Elements() {
		compiled = append(compiled, newAssignment(entry.Field("name"), entry.Field("value"), item.Text(entry.Field("type").Raw()), nil))
	}
	return compiled
}

// compileFieldList reads the fields of versions 3 to 3.2, where the type is also the key of the value.
func compileFieldList(list *node.Param) []assignment {
	blanks := map[string]item.String{"booleanValue": "true", "objectValue": "{}"}
	var compiled []assignment
	for _, entry := range list.Elements() {
		key := item.Text(entry.Field("type").Raw())
		if key == "" {
			key = "stringValue"
		}
		compiled = append(compiled, newAssignment(entry.Field("name"), entry.Field(key), strings.TrimSuffix(key, "Value"), blanks[key]))
	}
	return compiled
}

func (a *assignment) pathFor(c *node.Context, dotted bool) field.Path {
	if dotted && !a.name.Dynamic() {
		return a.dotted
	}
	return field.Named(item.Text(c.Eval(a.name)), dotted)
}

// apply writes the field into an item whose object the caller owns.
func (a *assignment) apply(c *node.Context, path field.Path, out *item.Item) error {
	if a.typeName == "binary" {
		property := item.Text(c.Eval(a.value))
		file, found := c.Item().Files.Get(property)
		if !found {
			return fmt.Errorf("the item has no file %q", property)
		}
		file.Property = path.String()
		out.Files = out.Files.With(file)
		return nil
	}
	value, err := a.typedValue(c)
	if err != nil && !c.Bool("options.ignoreConversionErrors") {
		return err
	}
	return path.Put(out.Object(), value)
}

// typedValue returns the converted value, or with an error the value as it is.
func (a *assignment) typedValue(c *node.Context) (item.Value, error) {
	var value item.Value
	if a.typeName == "object" && c.Node.Version < 3.3 {
		value = c.EvalWith(a.value, (*expr.Template).EvalSpelledJSON)
	} else {
		value = c.Eval(a.value)
	}
	if item.IsMissing(value) && a.typeName == "string" {
		switch c.Node.Version {
		case 3:
			return item.String(field.Text(value)), nil
		case 3.1:
			return item.Null{}, field.Mismatch(value, "string")
		}
	}
	converted, err := field.Convert(value, a.typeName, c.Dates())
	if err != nil {
		return value, err
	}
	return field.OrNull(converted), nil
}
