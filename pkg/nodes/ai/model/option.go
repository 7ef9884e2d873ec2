package model

import (
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// option is a parameter that becomes a field of the request. As in n8n, one that is not set is left to the provider.
type option struct {
	path string
	// field has dots between its keys.
	field string
	// read gives nil for a value that is not to be sent.
	read func(c *node.Context, path string) item.Value
	doc  string
}

func temperature(field string) option {
	return option{"options.temperature", field, number, "How much chance has a part in the answer."}
}

func topP(field string) option {
	return option{"options.topP", field, number, "The share of likely tokens that the model chooses from."}
}

func topK(field string) option {
	return option{"options.topK", field, positive, "How many of the likeliest tokens the model chooses from."}
}

func mostTokens(path, field string) option {
	return option{path, field, positive, "The most tokens in an answer."}
}

func frequencyPenalty(path, field string) option {
	return option{path, field, number, "Makes a token less likely each time that it has come."}
}

func presencePenalty(path, field string) option {
	return option{path, field, number, "Makes a token less likely once it has come."}
}

func describe(options ...option) []node.Parameter {
	parameters := make([]node.Parameter, len(options))
	for i, o := range options {
		parameters[i] = node.Parameter{Path: o.path, Doc: o.doc}
	}
	return parameters
}

// apply sets the fields of the options that have a value, and returns the object.
func apply(c *node.Context, to *item.Object, options ...option) *item.Object {
	for _, o := range options {
		if given := c.Value(o.path); item.IsMissing(given) || given == item.String("") {
			continue
		}
		if value := o.read(c, o.path); value != nil {
			put(to, o.field, value)
		}
	}
	return to
}

func put(object *item.Object, field string, value item.Value) {
	key, rest, isNested := strings.Cut(field, ".")
	if !isNested {
		object.Set(key, value)
		return
	}
	if !object.Has(key) {
		object.Set(key, item.NewObject(4))
	}
	put(item.AsObject(object.Get(key)), rest, value)
}

func number(c *node.Context, path string) item.Value { return item.Number(c.Number(path)) }
func flag(c *node.Context, path string) item.Value   { return item.Bool(c.Bool(path)) }
func text(c *node.Context, path string) item.Value   { return item.String(c.Text(path)) }

// positive leaves out the -1 by which the editor means no limit.
func positive(c *node.Context, path string) item.Value {
	if n := c.Int(path); n > 0 {
		return item.Number(n)
	}
	return nil
}

// textUnless leaves out the choice that stands for none.
func textUnless(none string) func(*node.Context, string) item.Value {
	return func(c *node.Context, path string) item.Value {
		if chosen := c.Text(path); chosen != none {
			return item.String(chosen)
		}
		return nil
	}
}

// either reads a switch as one of two values, of which the second may be nil.
func either(on, off item.Value) func(*node.Context, string) item.Value {
	return func(c *node.Context, path string) item.Value {
		if c.Bool(path) {
			return on
		}
		return off
	}
}

// fields reads a JSON object, and leaves out an empty one.
func fields(c *node.Context, path string) item.Value {
	value := c.JSON(path)
	object := item.AsObject(value)
	if object == nil && value != nil {
		c.Fail(fmt.Errorf("parameter %s must be a JSON object", path))
	}
	if object.Len() == 0 {
		return nil
	}
	return object
}

// elements reads a JSON list, and leaves out an empty one.
func elements(c *node.Context, path string) item.Value {
	value := c.JSON(path)
	list, isList := value.(item.Array)
	if !isList {
		c.Fail(fmt.Errorf("parameter %s must be a JSON list", path))
	}
	if len(list) == 0 {
		return nil
	}
	return list
}

// names reads a text of names with commas between them.
func names(c *node.Context, path string) item.Value {
	var list item.Array
	for name := range strings.SplitSeq(c.Text(path), ",") {
		if name = strings.TrimSpace(name); name != "" {
			list = append(list, item.String(name))
		}
	}
	if list == nil {
		return nil
	}
	return list
}

// refuseSet refuses the first of some parameters that is set, or may be by an expression.
func refuseSet(config *node.Config, paths ...string) error {
	for _, path := range paths {
		if item.Truthy(config.Param(path).Raw()) {
			return node.Unsupported("%s", path)
		}
		if group, _, _ := strings.Cut(path, "."); config.Param(group).Template() != nil {
			return node.Unsupported("an expression for all of %s", group)
		}
	}
	return nil
}
