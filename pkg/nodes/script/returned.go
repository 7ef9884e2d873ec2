package script

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

func refuse(format string, args ...any) error { return fault.New(fault.Script, format, args...) }

// emitAll emits what a script returned for the whole input: items or plain objects, in an array or alone.
func emitAll(c *node.Context, returned item.Value) error {
	var list item.Array
	switch returned := returned.(type) {
	case item.Array:
		list = returned
	case *item.Object:
		if !returned.Has("json") {
			c.Emit(item.Item{JSON: returned})
			return nil
		}
		list = item.Array{returned}
	default:
		return refuse("the code must return an array of objects, not %s", item.TypeName(returned))
	}

	marker := itemMarker(list)
	items := make([]item.Item, len(list))
	for i, element := range list {
		object, ok := element.(*item.Object)
		switch {
		case !ok:
			return refuse("returned item %d must be an object, not %s", i, item.TypeName(element))
		case marker == "":
			items[i].JSON = object
			continue
		case !object.Has(marker):
			return refuse("returned item %d has no %q key, though other items have", i, marker)
		}
		var err error
		if items[i], err = readItem(c, object); err != nil {
			return fmt.Errorf("returned item %d: %w", i, err)
		}
		items[i].From = lineage(c.Items(), object.Get("pairedItem"))
		if failure := object.Get("error"); item.Truthy(failure) {
			items[i].JSON = item.NewObject(1).Set("error", errorMessage(failure))
		}
	}
	c.Emit(items...)
	return nil
}

func errorMessage(failure item.Value) item.Value {
	if message := item.At(failure, "message"); message != nil {
		return message
	}
	return failure
}

// itemMarker returns the key that shows a list to be items, or "" for plain objects.
func itemMarker(list item.Array) string {
	for _, key := range []string{"json", "binary"} {
		if slices.ContainsFunc(list, func(v item.Value) bool { return item.AsObject(v).Has(key) }) {
			return key
		}
	}
	return ""
}

// checkKeys refuses a list that mixes an item's own keys with others, whose data would be lost.
func checkKeys(list item.Array) error {
	var reserved, other string
	for _, element := range list {
		for _, field := range item.AsObject(element).Fields() {
			switch field.Key {
			case "json", "binary", "pairedItem", "error", "index":
				reserved = cmp.Or(reserved, field.Key)
			default:
				other = cmp.Or(other, field.Key)
			}
		}
	}
	if reserved != "" && other != "" {
		return refuse("the returned items have the key %q beside the reserved key %q: put their data under json", other, reserved)
	}
	return nil
}

// readItem reads an object of the form {json, binary}.
func readItem(c *node.Context, object *item.Object) (it item.Item, err error) {
	switch json := object.Get("json").(type) {
	case nil:
		it = item.Empty()
	case *item.Object:
		it.JSON = json
	default:
		return it, refuse("json must be an object, not %s", item.TypeName(json))
	}
	switch binary := object.Get("binary").(type) {
	case nil:
	case *item.Object:
		it.Files, err = c.ReturnedFiles(binary)
	default:
		err = refuse("binary must be an object, not %s", item.TypeName(binary))
	}
	return it, err
}

// lineage reads a pairedItem: an index, {item: index}, or an array of those.
func lineage(input []item.Item, paired item.Value) []item.Ref {
	switch paired := paired.(type) {
	case item.Number:
		if paired >= 0 && paired < item.Number(len(input)) {
			return input[int(paired)].From
		}
	case *item.Object:
		return lineage(input, paired.Get("item"))
	case item.Array:
		var from []item.Ref
		for _, one := range paired {
			from = append(from, lineage(input, one)...)
		}
		return from
	}
	return nil
}
