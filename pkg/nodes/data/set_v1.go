package data

import (
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// compileSetV1 compiles versions 1 and 2 of Set, in which no value can fail to fit its type.
func compileSetV1(config *node.Config) func(*node.Context) error {
	var assignments []assignment
	for _, blank := range []item.Value{item.Bool(false), item.Number(0), item.String("")} {
		typeName := item.TypeName(blank)
		for _, entry := range config.Param("values." + typeName).Elements() {
			name := entry.Field("name")
			if name == nil {
				name = node.NewParam(item.String("propertyName"))
			}
			assignments = append(assignments, newAssignment(name, entry.Field("value"), typeName, blank))
		}
	}
	return func(c *node.Context) error {
		result, out := c.Item(), item.NewObject(len(assignments))
		if c.Bool("keepOnlySet") {
			result.Files = nil
		} else {
			out = result.Object().Clone()
		}
		dotted := c.Bool("options.dotNotation")
		for i := range assignments {
			next := &assignments[i]
			if path, value := next.pathFor(c, dotted), next.coercedValue(c); value != nil {
				c.Fail(path.Put(out, value))
			} else {
				path.Remove(out)
			}
		}
		result.JSON = out
		c.Emit(result)
		return nil
	}
}

func (a *assignment) coercedValue(c *node.Context) item.Value {
	value := c.Eval(a.value)
	switch {
	case a.typeName == "boolean":
		return item.Bool(item.Truthy(value))
	case a.typeName == "number" && c.Node.Version >= 2:
		if converted, err := field.Convert(value, "number", c.Dates()); err == nil {
			return converted
		}
	}
	return value
}
