package data

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func setSpec() node.Spec {
	include := []string{"all", "none", "selected", "except"}
	return node.Spec{
		Type:     "n8n-nodes-base.set",
		Name:     "Edit Fields (Set)",
		Versions: []float64{1, 2, 3, 3.1, 3.2, 3.3, 3.4, 3.5},
		Doc: "Sets fields on each item. Every expression reads the input item, not the fields set before it. " +
			"An index more than 10,000 past the end of its array is an error.",
		Parameters: []node.Parameter{
			{Path: "mode", Since: 3, Default: item.String("manual"), Choices: []string{"manual", "raw"}, Doc: "Set typed fields, or the fields of a JSON object."},
			{Path: "assignments.assignments", Since: 3.3, Doc: "The fields: `name`, `type` and `value`. Type `binary` copies the file that the value names."},
			{Path: "fields.values", Since: 3, Before: 3.3, Doc: "The fields: `name`, `type`, and a value under the type's name."},
			{Path: "values", Before: 3, Doc: "The fields, listed under `boolean`, `number` and `string`, and set in that order."},
			{
				Path: "jsonOutput", Since: 3, When: node.When{"mode": {"raw"}}, Doc: "The JSON object. Slips such as missing quotes or commas are repaired.",
				Default: item.String(`{"my_field_1": "value", "my_field_2": 1}`),
			},
			{Path: "keepOnlySet", Before: 3, Default: item.Bool(false), Doc: "Drop the input's other fields and its files."},
			{Path: "includeOtherFields", Since: 3.3, Default: item.Bool(false), Doc: "Keep the input fields that `include` names."},
			{Path: "include", Since: 3, Default: item.String("all"), Choices: include, Doc: "Which input fields to keep."},
			{Path: "includeFields", Since: 3, Doc: "The selected fields, with commas between. A nested one comes to the top."},
			{Path: "excludeFields", Since: 3, Doc: "The fields to leave out, with commas between."},
			{Path: "options.dotNotation", Default: item.Bool(true), Doc: "Let dots and brackets in a name build nested values."},
			{Path: "options.ignoreConversionErrors", Since: 3, Default: item.Bool(false), Doc: "Keep a value that does not fit its type as it is."},
			{Path: "options.includeBinary", Since: 3, Before: 3.4, Default: item.Bool(false), Doc: "Keep the input's files."},
			{Path: "options.stripBinary", Since: 3.4, Default: item.Bool(false), Doc: "Drop the input's files even though other fields are kept."},
		},
		Compile: compileSet,
	}
}

// setter is a compiled Set node of version 3 or later.
type setter struct {
	version     float64
	assignments []assignment
	// json is nil unless the mode is raw.
	json *node.Param
}

func compileSet(config *node.Config) (node.Program, error) {
	s := &setter{version: config.Node.Version}
	switch {
	case s.version < 3:
		return node.Program{Each: compileSetV1(config)}, nil
	case config.Literal("mode") == "raw":
		s.json = config.Param("jsonOutput")
	case config.Param("assignments").Template() != nil, config.Param("assignments.assignments").Template() != nil:
		return node.Program{}, node.Unsupported("an expression in place of the whole list of fields")
	case s.version < 3.3:
		s.assignments = compileFieldList(config.Param("fields.values"))
	default:
		s.assignments = compileAssignments(config.Param("assignments.assignments"))
	}
	return node.Program{Each: s.each}, nil
}

func (s *setter) each(c *node.Context) error {
	in, dotted := c.Item(), c.Bool("options.dotNotation")
	include := "none"
	if s.version < 3.3 || c.Bool("includeOtherFields") {
		include = c.Text("include")
	}
	out := s.kept(c, in.Object(), include, dotted)
	result := in.With(out)
	if len(in.Files) > 0 && s.keepsFiles(c, include) {
		result.Files = in.Files
	}
	for i := range s.assignments {
		next := &s.assignments[i]
		path := next.pathFor(c, dotted)
		if err := next.apply(c, path, &result); err != nil {
			return fmt.Errorf("field %q, item %d: %w", path, c.Index, err)
		}
	}
	if s.json != nil {
		for key, value := range jsonObject(c, s.json).All() {
			c.Fail(field.Named(key, dotted).Put(out, value))
		}
	}
	c.Emit(result)
	return nil
}

// kept returns a new object with the input's fields that stay.
func (s *setter) kept(c *node.Context, in *item.Object, include string, dotted bool) *item.Object {
	switch include {
	case "all":
		return in.Clone()
	case "except":
		out := in.Clone()
		for _, path := range nameList(c, "excludeFields", dotted) {
			path.Remove(out)
		}
		return out
	}
	out := item.NewObject(len(s.assignments))
	if include == "selected" {
		for _, path := range nameList(c, "includeFields", dotted) {
			if value := path.Get(in); value != nil {
				c.Fail(field.Named(path.Leaf(), dotted).Put(out, value))
			}
		}
	}
	return out
}

func (s *setter) keepsFiles(c *node.Context, include string) bool {
	if s.version < 3.4 {
		return c.Bool("options.includeBinary")
	}
	return include != "none" && !c.Bool("options.stripBinary")
}
