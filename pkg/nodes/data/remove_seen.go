package data

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// The ways to tell that an item has been seen.
const (
	byValue  = "removeItemsWithAlreadySeenKeyValues"
	byNumber = "removeItemsUpToStoredIncrementalKey"
	byDate   = "removeItemsUpToStoredDate"
)

func historyParameters() []node.Parameter {
	return []node.Parameter{
		{
			Path: "operation", Since: 2, Default: item.String("removeDuplicateInputItems"), Doc: "What an item is compared with.",
			Choices: []string{"removeDuplicateInputItems", "removeItemsSeenInPreviousExecutions", "clearDeduplicationHistory"},
		},
		{Path: "logic", Since: 2, Default: item.String(byValue), Choices: []string{byValue, byNumber, byDate}, Doc: "Keep new values, higher numbers or later dates."},
		{Path: "dedupeValue", Since: 2, Doc: "The value that must be new."},
		{Path: "incrementalDedupeValue", Since: 2, Doc: "The number that must be higher than all before."},
		{Path: "dateDedupeValue", Since: 2, Doc: "The date that must be later than all before."},
		{Path: "options.scope", Since: 2, Default: item.String("node"), Choices: []string{"node", "workflow"}, Doc: "Who shares the history."},
		{
			Path: "options.historySize", Since: 2, Default: item.Number(10_000),
			Doc: "The node fails when the remembered values and its input are more than this, or than 80,000.",
		},
	}
}

// sighting is the input items that have one value.
type sighting struct {
	value string
	// level is the value as a number or a date's milliseconds, if it is compared so.
	level field.Exact
	items []item.Item
}

func removeSeen(c *node.Context) error {
	logic := c.Text("logic")
	sightings, err := readSightings(c, logic)
	if err != nil {
		return err
	}
	capacity := min(c.Int("options.historySize"), maxHistory)
	var fresh []bool
	err = changeHistory(c, logic, func(h *history, writer digest) error {
		if logic != byValue {
			fresh = h.raise(writer, sightings)
			return nil
		}
		_, repeated := h.receipt(writer)
		remembered := len(h.values)
		fresh = h.add(writer, sightings)
		// A run that is repeated on the same items adds nothing, and must not fail where it had passed.
		if remembered+len(c.Batch()) > capacity && (!repeated || len(h.values) > remembered) {
			return fmt.Errorf("%d items and %d remembered values are more than the history size of %d; raise it or clear the history",
				len(c.Batch()), remembered, capacity)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, sighted := range sightings {
		if fresh[i] {
			c.EmitTo(0, sighted.items...)
		} else {
			c.EmitTo(1, sighted.items...)
		}
	}
	return nil
}

// readSightings groups the input by value, in n8n's order, which is that of an object's keys.
func readSightings(c *node.Context, logic string) ([]sighting, error) {
	parameter := map[string]string{byValue: "dedupeValue", byNumber: "incrementalDedupeValue", byDate: "dateDedupeValue"}[logic]
	order, groups := item.NewObject(0), map[string][]item.Item{}
	for i, in := range c.Batch() {
		c.Index = i
		value := c.Required(parameter)
		if err := c.Interrupted(); err != nil {
			return nil, err
		}
		level, err := levelOf(c, logic, value)
		if err != nil {
			return nil, fmt.Errorf("parameter %s, item %d: %w", parameter, i, err)
		}
		text := field.JSONText(value)
		if item.IsMissing(value) {
			text = ""
		}
		order.Set(text, level)
		groups[text] = append(groups[text], in)
	}
	c.Index = 0
	sightings := make([]sighting, 0, order.Len())
	for text, level := range order.All() {
		sightings = append(sightings, sighting{text, field.ExactOf(level), groups[text]})
	}
	return sightings, nil
}

func levelOf(c *node.Context, logic string, value item.Value) (item.Value, error) {
	switch {
	case logic == byValue:
		return item.Number(0), nil
	case item.Text(value) == "":
		return nil, errors.New("the value is empty")
	case logic == byDate:
		moment, err := field.Time(value, c.Dates())
		return item.Number(moment.UnixMilli()), err
	}
	return field.Convert(value, "number", c.Dates())
}

func clearHistory(c *node.Context) error {
	for _, logic := range []string{byValue, byNumber, byDate} {
		err := changeHistory(c, logic, func(h *history, writer digest) error {
			h.clear(writer)
			return nil
		})
		if err != nil {
			return err
		}
	}
	c.Emit(c.Batch()...)
	return nil
}

// changeHistory runs change on the node's history, or its workflow's. The writer is the same when this run is repeated.
func changeHistory(c *node.Context, logic string, change func(h *history, writer digest) error) error {
	owner := "node:" + cmp.Or(c.Node.ID, c.Node.Name)
	if c.Text("options.scope") == "workflow" {
		owner = "workflow"
	}
	if err := c.Interrupted(); err != nil {
		return err
	}
	writer := digestOf(c.World.IdempotencyKey())
	return c.Host.Remember("seen:"+logic+":"+owner, func(stored []byte) ([]byte, error) {
		h, err := decodeHistory(stored)
		if err == nil {
			err = change(h, writer)
		}
		if err != nil {
			return nil, err
		}
		return h.encode(), nil
	})
}
