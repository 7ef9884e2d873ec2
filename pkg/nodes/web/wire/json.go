package wire

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/item"
	"github.com/belay-engine/belay/pkg/node"
)

// JSONParameter returns a parameter that holds JSON text, or a value that
// needs no parsing. Blank text gives nil.
func JSONParameter(c *node.Context, path string) item.Value {
	value := c.Value(path)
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
