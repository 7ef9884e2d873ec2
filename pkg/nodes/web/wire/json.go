package wire

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/node"
)

// JSONParameter returns a parameter that holds JSON text, or a value that
// needs no parsing. Blank text gives nil.
func JSONParameter(c *node.Context, path string) item.Value {
	var value item.Value
	if template := c.Config.Param(path).Template(); template != nil && c.Err() == nil {
		var err error
		value, err = template.EvalJSON(&c.Scope)
		c.Fail(err)
	} else {
		value = c.Value(path)
	}
	text, ok := value.(item.String)
	if !ok {
		return value
	}
	if text == "" {
		return nil
	}
	value, err := item.Parse(string(text))
	if err != nil {
		c.Fail(fmt.Errorf("parameter %s is not valid JSON: %w", path, err))
	}
	return value
}
