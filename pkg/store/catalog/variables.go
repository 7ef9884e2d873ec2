package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/variable"
	"github.com/belay-engine/belay/pkg/pb"
)

// Variables returns $vars.
func (c *Catalog) Variables() *item.Object {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.vars
}

// varsOf goes by key, as ids differ from one environment to the next.
func varsOf(variables []*pb.Variable) *item.Object {
	slices.SortStableFunc(variables, func(a, b *pb.Variable) int { return strings.Compare(a.Key, b.Key) })
	vars := item.NewObject(len(variables))
	for _, v := range variables {
		vars.SetText(v.Key, v.Value)
	}
	return vars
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
	if stored := c.variables[id]; stored != nil {
		return stored, nil
	}
	return nil, refuse(ErrNotFound, "there is no variable %q", id)
}

// SaveVariable creates or replaces a variable.
func (c *Catalog) SaveVariable(ctx context.Context, id, key, value string) (*pb.Variable, error) {
	if err := variable.CheckKey(key); err != nil {
		return nil, refuse(ErrInvalid, "%v", err)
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

// stagedVariable is a variable as it is to be.
type stagedVariable struct {
	*Change
	key, value string
}

// StageVariables adds variables to a deployment, and notes on each workflow those that it names and would still lack.
func (d *Deployment) StageVariables(values variable.Values) error {
	present := map[string]*pb.Variable{}
	for _, stored := range d.catalog.StoredVariables() {
		present[stored.Key] = stored
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := variable.CheckKey(key); err != nil {
			return refuse(ErrInvalid, "%v", err)
		}
		// Its id derives from its key, so that two applies at once create one variable.
		change := &Change{ID: derivedID("$vars." + key), Name: "$vars." + key, Action: Created}
		if stored := present[key]; stored != nil {
			if change.ID, change.Action = stored.Id, Updated; stored.Value == values[key] {
				change.Action = Unchanged
			}
		} else if _, err := d.catalog.Variable(change.ID); err == nil { // that one has since been given another key
			change.ID = NewID()
		}
		d.Changes, d.variables = append(d.Changes, change), append(d.variables, stagedVariable{change, key, values[key]})
	}
	isSet := func(key string) bool {
		_, isGiven := values[key]
		return isGiven || present[key] != nil
	}
	for _, s := range d.staged {
		if s.Problem == nil {
			s.Notes = append(s.Notes, variable.Missing(s.workflow, isSet)...)
		}
	}
	return nil
}

func (d *Deployment) commitVariables(ctx context.Context) error {
	for _, v := range d.variables {
		if v.Action == Unchanged {
			continue
		}
		if _, err := d.catalog.SaveVariable(ctx, v.ID, v.key, v.value); err != nil {
			return err
		}
	}
	return nil
}
