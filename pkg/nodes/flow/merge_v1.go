package flow

import (
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func mergeV1Parameters() []node.Parameter {
	return []node.Parameter{
		{
			Path: "mode", Before: 2, Default: item.String("append"), Doc: "How the inputs join.",
			Choices: []string{"append", "keepKeyMatches", "mergeByIndex", "mergeByKey", "multiplex", "passThrough", "removeKeyMatches", "wait"},
		},
		{Path: "join", Before: 2, Default: item.String("left"), Choices: []string{"inner", "left", "outer"}, Doc: "By index, whose unpaired items stay."},
		{Path: "propertyName1", Before: 2, Doc: "The key in input 1. Merge By Key drops an item whose key is missing, an object or a boolean."},
		{Path: "propertyName2", Before: 2, Doc: "The key in input 2. Keys match as text, and the last item with a key counts."},
		{Path: "overwrite", Before: 2, Default: item.String("always"), Choices: []string{"always", "blank", "undefined"}, Doc: "By key, which fields input 2 replaces."},
		{Path: "output", Before: 2, Default: item.String("input1"), Choices: []string{"input1", "input2"}, Doc: "The input that passes through."},
	}
}

func mergeByIndex(c *node.Context) error {
	left, right := c.Input(0), c.Input(1)
	count := len(left)
	switch c.Text("join") {
	case "inner":
		count = min(count, len(right))
	case "outer":
		count = max(count, len(right))
	}
	return clash{}.zip(c, count, left, right)
}

func mergeByKey(c *node.Context) error {
	path, partners, overwrite := field.Dotted(item.Text(c.Required("propertyName1"))), secondInputByKey(c), c.Text("overwrite")
	bytes := 0
	for _, it := range c.Input(0) {
		value := path.Get(it.JSON)
		key, usable := keyText(value)
		if !usable && value != (item.Null{}) {
			continue
		}
		if partner, found := partners[key]; usable && found {
			bytes += item.Footprint(partner.JSON, c.Limits.ExecutionBytes)
			if err := c.Afford(bytes); err != nil {
				return err
			}
			merged := overwritten(it.Object(), partner.Object(), overwrite)
			if merged.Has(path.String()) {
				merged.Set(path.String(), value)
			}
			it.JSON = merged
		}
		c.Emit(it)
	}
	return nil
}

func overwritten(under, over *item.Object, overwrite string) *item.Object {
	merged := under.Clone()
	for key, value := range over.All() {
		old := under.Get(key)
		if old == nil || overwrite == "always" || overwrite == "blank" && (item.IsMissing(old) || old == item.String("")) {
			merged.Set(key, value)
		}
	}
	return merged
}

func filterByKey(c *node.Context) error {
	path, partners, keep := field.Dotted(item.Text(c.Required("propertyName1"))), secondInputByKey(c), c.Text("mode") == "keepKeyMatches"
	for _, it := range c.Input(0) {
		key, usable := keyText(path.Get(it.JSON))
		if _, found := partners[key]; (usable && found) == keep {
			c.Emit(it)
		}
	}
	return nil
}

func secondInputByKey(c *node.Context) map[string]item.Item {
	path, byKey := field.Dotted(item.Text(c.Required("propertyName2"))), map[string]item.Item{}
	for _, it := range c.Input(1) {
		if key, usable := keyText(path.Get(it.JSON)); usable {
			byKey[key] = it
		}
	}
	return byKey
}

func keyText(value item.Value) (text string, usable bool) {
	switch value.(type) {
	case item.String, item.Number, item.Integer:
		return item.Text(value), true
	}
	return "", false
}
