package manual

import (
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// input is an input file. The zero value means that none was given.
type input struct {
	value item.Value
	// wrapped holds the items if the file has them in n8n's form, under "json".
	wrapped []item.Item
}

func parseInput(data []byte) (input, error) {
	value, err := item.ParseFile(data)
	if err != nil {
		return input{}, err
	}
	in := input{value: value}
	if !all(in.elements(), isWrapped) {
		return in, nil
	}
	for i, element := range in.elements() {
		files, err := readFiles(item.AsObject(item.At(element, "binary")))
		if err != nil {
			return input{}, fmt.Errorf("item %d: %w", i+1, err)
		}
		in.wrapped = append(in.wrapped, item.Item{JSON: item.At(element, "json"), Files: files})
	}
	return in, nil
}

func (in input) elements() item.Array {
	if list, ok := in.value.(item.Array); ok {
		return list
	}
	return item.Array{in.value}
}

// all is false for an empty list.
func all(list item.Array, holds func(*item.Object) bool) bool {
	return len(list) > 0 && !slices.ContainsFunc(list, func(element item.Value) bool { return !holds(item.AsObject(element)) })
}

func hasOnly(object *item.Object, keys ...string) bool {
	return !slices.ContainsFunc(object.Keys(), func(key string) bool { return !slices.Contains(keys, key) })
}

func isWrapped(element *item.Object) bool {
	return item.AsObject(element.Get("json")) != nil && hasOnly(element, "json", "binary", "pairedItem")
}

// isCall tells a webhook's whole item from a body. A lone "body" that is text is more likely a message's.
func isCall(element *item.Object) bool {
	return hasOnly(element, "headers", "params", "query", "body", "webhookUrl", "executionMode", "jwtPayload") &&
		(item.AsArray(element.Get("body")) != nil ||
			slices.ContainsFunc(element.Fields(), func(field item.Field) bool { return item.AsObject(field.Value) != nil }))
}

func readFiles(binary *item.Object) (files item.Files, err error) {
	for property, described := range binary.All() {
		file := item.AsObject(described)
		data, err := base64.StdEncoding.DecodeString(file.Text("data"))
		if err != nil || !file.Has("data") {
			return nil, fmt.Errorf("binary.%s.data must be the file in base64", property)
		}
		files = append(files, attachment.New(property, data, file.Text("fileName"), file.Text("mimeType")))
	}
	return files, nil
}

// check refuses what cannot be a trigger's items. Any JSON can be a webhook's body.
func (in input) check(trigger node.Trigger) error {
	if in.value == nil || trigger == node.OnWebhook {
		return nil
	}
	for i, element := range in.elements() {
		if item.AsObject(element) == nil {
			return fmt.Errorf("item %d is of type %s; the input must be an object or a list of objects", i+1, item.TypeName(element))
		}
	}
	return nil
}

// itemsFor returns a trigger's output, with a note on where it came from if that is not plain.
func (in input) itemsFor(trigger *engine.Node, now time.Time) (items []item.Item, note string) {
	kind := trigger.Program.Trigger
	switch {
	case in.wrapped != nil:
		return in.wrapped, ""
	case in.value != nil && kind == node.OnWebhook && !all(in.elements(), isCall):
		return []item.Item{webhookCall(item.NewObject(1).Set("body", in.value))}, "the input is the request's body"
	case in.value != nil:
		for _, element := range in.elements() {
			it := item.Item{JSON: element}
			if kind == node.OnWebhook {
				it = webhookCall(it.Object())
			}
			items = append(items, it)
		}
		return items, ""
	case trigger.Pinned != nil:
		return trigger.Pinned, "pinned data"
	case kind == node.OnWebhook:
		return []item.Item{webhookCall(nil)}, "an empty request"
	case kind == node.OnSchedule:
		return []item.Item{trigger.Program.Schedule.Item(now)}, ""
	case kind == node.OnFailure:
		return []item.Item{exampleFailure()}, "an example failure"
	}
	return []item.Item{item.Empty()}, ""
}

// webhookCall fills in the parts of a webhook's item that are not given.
func webhookCall(given *item.Object) item.Item {
	call := item.NewObject(6)
	for _, part := range []string{"headers", "params", "query", "body"} {
		call.Set(part, item.NewObject(0))
	}
	call.SetText("webhookUrl", "").SetText("executionMode", "test")
	for key, value := range given.All() {
		call.Set(key, value)
	}
	return item.Item{JSON: call}
}

func exampleFailure() item.Item {
	example, _ := item.Parse(`{
		"execution": {
			"id": "1",
			"url": "http://localhost:5678/workflow/example/executions/1",
			"error": {"message": "An example failure", "node": {"name": "Example node"}, "stack": "An example stack"},
			"lastNodeExecuted": "Example node",
			"mode": "manual",
			"recentFailures": {"count": 1, "first": true}
		},
		"workflow": {"id": "example", "name": "Example workflow"}
	}`)
	return item.Item{JSON: example}
}
