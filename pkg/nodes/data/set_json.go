package data

import (
	"fmt"

	"github.com/kaptinlin/jsonrepair"

	"github.com/belay-engine/belay/pkg/field"
	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/node"
)

// maxRepairBytes bounds the time and the stack that repairing one text can take.
const maxRepairBytes = 64 << 10

// evalJSON evaluates a parameter that holds JSON text, in which expressions give JSON.
func evalJSON(c *node.Context, p *node.Param) item.Value {
	if p.Template() == nil || c.Err() != nil {
		return c.Eval(p)
	}
	value, err := p.Template().EvalJSON(&c.Scope)
	c.Fail(err)
	return value
}

// jsonObject evaluates a parameter that is a JSON object or its text.
func jsonObject(c *node.Context, p *node.Param) *item.Object {
	value := evalJSON(c, p)
	if text, ok := value.(item.String); ok {
		var err error
		if value, err = parseOrRepair(string(text)); err != nil {
			c.Fail(fmt.Errorf("the JSON for item %d is invalid: %w", c.Index, err))
		}
	}
	object := item.AsObject(value)
	if object == nil {
		c.Fail(fmt.Errorf("the JSON for item %d: %w", c.Index, field.Mismatch(value, "object")))
	}
	return object
}

// parseOrRepair's error is that of the text as it was given.
func parseOrRepair(text string) (item.Value, error) {
	value, err := item.Parse(text)
	if err == nil || len(text) > maxRepairBytes {
		return value, err
	}
	repaired, repairErr := jsonrepair.Repair(text)
	if value, parseErr := item.Parse(repaired); repairErr == nil && parseErr == nil && item.AsObject(value) != nil {
		return value, nil
	}
	return nil, err
}
