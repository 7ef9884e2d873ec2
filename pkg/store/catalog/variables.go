package catalog

import (
	"context"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// Variables returns $vars.
func (c *Catalog) Variables() *item.Object {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.vars
}

// StoredVariables returns every variable, in the order of their ids.
func (c *Catalog) StoredVariables() []*pb.Variable {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return sorted(c.variables)
}

// Variable returns a variable by its id, or fails with ErrNotFound.
func (c *Catalog) Variable(id string) (*pb.Variable, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if variable := c.variables[id]; variable != nil {
		return variable, nil
	}
	return nil, refuse(ErrNotFound, "there is no variable %q", id)
}

// SaveVariable creates or replaces a variable.
func (c *Catalog) SaveVariable(ctx context.Context, id, key, value string) (*pb.Variable, error) {
	if checkID("variable", key) != nil || strings.Contains(key, "-") {
		return nil, refuse(ErrInvalid, "a variable's key is 1 to 128 letters, digits and '_', not %q", key)
	}
	for _, other := range c.StoredVariables() {
		if other.Key == key && other.Id != id {
			return nil, refuse(ErrConflict, "there already is a variable with the key %q", key)
		}
	}
	return change(ctx, c, variableKey+id, &pb.Variable{}, func(stored *pb.Variable) error {
		stored.Id, stored.Key, stored.Value = id, key, value
		return nil
	})
}

// DeleteVariable removes a variable.
func (c *Catalog) DeleteVariable(ctx context.Context, id string) error {
	if _, err := c.Variable(id); err != nil {
		return err
	}
	return c.remove(ctx, variableKey+id)
}
