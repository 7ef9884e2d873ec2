package data

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// jsonObject evaluates a parameter that is a JSON object or its text.
func jsonObject(c *node.Context, p *node.Param) *item.Object {
	value := c.EvalWith(p, (*expr.Template).EvalSpelledJSON)
	if text, ok := value.(item.String); ok {
		var err error
		if value, err = item.Parse(string(text)); err != nil {
			if repaired := field.RepairObject(string(text)); repaired != nil {
				return repaired
			}
			c.Fail(fmt.Errorf("the JSON for item %d is invalid: %w", c.Index, err))
		}
	}
	object := item.AsObject(value)
	if object == nil {
		c.Fail(fmt.Errorf("the JSON for item %d: %w", c.Index, field.Mismatch(value, "object")))
	}
	return object
}
