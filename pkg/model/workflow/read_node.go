package workflow

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// StickyNote is the type of a note on the canvas. Notes may share a name.
const StickyNote = "n8n-nodes-base.stickyNote"

func readNode(source *item.Object) (*Node, error) {
	node := &Node{
		ID:               source.Text("id"),
		Name:             source.Text("name"),
		Type:             source.Text("type"),
		WebhookID:        source.Text("webhookId"),
		Notes:            source.Text("notes"),
		Parameters:       item.AsObject(source.Get("parameters")),
		Disabled:         item.Truthy(source.Get("disabled")),
		ExecuteOnce:      item.Truthy(source.Get("executeOnce")),
		AlwaysOutputData: item.Truthy(source.Get("alwaysOutputData")),
		NamesOnError:     source.Text("onError") != "",
		Credentials:      map[string]CredentialRef{},
	}
	if node.Type == "" {
		return nil, errors.New("has no type")
	}
	// Exports that passed through PHP or Lua hold an empty object as [].
	if given := source.Get("parameters"); node.Parameters == nil && item.Text(given) != "" {
		return nil, fmt.Errorf("parameters must be an object, not %s", item.TypeName(given))
	}
	if position := item.AsArray(source.Get("position")); len(position) == 2 {
		x, _ := position[0].(item.Number)
		y, _ := position[1].(item.Number)
		node.X, node.Y = float64(x), float64(y)
	}
	for kind, ref := range item.AsObject(source.Get("credentials")).All() {
		if object, ok := ref.(*item.Object); ok {
			node.Credentials[kind] = CredentialRef{ID: object.Text("id"), Name: object.Text("name")}
		} else {
			node.Credentials[kind] = CredentialRef{Name: item.Text(ref)}
		}
	}
	var versionErr, onErrorErr, retryErr error
	node.Version, versionErr = number(source, "typeVersion", 1)
	node.OnError, onErrorErr = readOnError(source)
	node.Retry, retryErr = readRetry(source)
	return node, errors.Join(versionErr, onErrorErr, retryErr)
}

func readOnError(source *item.Object) (OnError, error) {
	switch given := OnError(source.Text("onError")); given {
	case Stop, Continue, ErrorOutput:
		return given, nil
	case "":
		if item.Truthy(source.Get("continueOnFail")) {
			return Continue, nil
		}
		return Stop, nil
	default:
		return "", fmt.Errorf("onError must be %s, %s or %s, not %q", Stop, Continue, ErrorOutput, given)
	}
}

func readRetry(source *item.Object) (policy.Retry, error) {
	if !item.Truthy(source.Get("retryOnFail")) {
		return policy.Retry{}, nil
	}
	tries, triesErr := number(source, "maxTries", 3)
	wait, waitErr := number(source, "waitBetweenTries", 1000)
	if tries <= 0 {
		tries = 3
	}
	// Retry On Fail means at least one retry, as in n8n.
	retry := policy.Retry{Tries: int(min(max(tries, 2), math.MaxInt32)), Wait: duration(max(wait, 0), time.Millisecond)}
	return retry, errors.Join(triesErr, waitErr)
}

// readPinned accepts both of the editor's forms: bare objects, and objects under "json".
func readPinned(value item.Value) []item.Item {
	var items []item.Item
	for _, element := range item.AsArray(value) {
		if inner, ok := item.At(element, "json").(*item.Object); ok {
			element = inner
		}
		items = append(items, item.Item{JSON: element})
	}
	return items
}

// readWires drops wires from or to nodes that no longer exist, as the editor does.
func (w *Workflow) readWires(connections item.Value) error {
	if item.AsObject(connections) == nil && item.Text(connections) != "" {
		return fmt.Errorf("connections must be an object, not %s", item.TypeName(connections))
	}
	for name, kinds := range item.AsObject(connections).All() {
		from := w.Node(name)
		if from == nil {
			continue
		}
		w.readAttachments(from, item.AsObject(kinds))
		for output, wires := range item.AsArray(item.At(kinds, "main")) {
			if item.AsArray(wires) == nil && !item.IsMissing(wires) {
				return fmt.Errorf("node %q: the wires of output %d must be a list, not %s", name, output, item.TypeName(wires))
			}
			for _, wire := range item.AsArray(wires) {
				to := w.Node(item.AsObject(wire).Text("node"))
				if to == nil {
					continue
				}
				input, err := number(item.AsObject(wire), "index", 0)
				if err != nil || input < 0 || input > maxIndex || output > maxIndex {
					return fmt.Errorf("node %q: the wire to %q needs an input and an output from 0 to %d", name, to.Name, maxIndex)
				}
				from.Outputs = attach(from.Outputs, output, Wire{to, int(input)})
				to.Inputs = attach(to.Inputs, int(input), Wire{from, output})
			}
		}
	}
	return nil
}

func (w *Workflow) readAttachments(from *Node, kinds *item.Object) {
	for kind, outputs := range kinds.All() {
		if kind == "main" {
			continue
		}
		for _, wires := range item.AsArray(outputs) {
			for _, wire := range item.AsArray(wires) {
				if to := w.Node(item.AsObject(wire).Text("node")); to != nil {
					from.Serves, to.SubNodes = append(from.Serves, to), append(to.SubNodes, from)
					input, _ := number(item.AsObject(wire), "index", 0)
					to.Attachments = append(to.Attachments, Attachment{from, kind, int(min(max(input, 0), maxIndex))})
				}
			}
		}
	}
}

func attach(ports [][]Wire, index int, wire Wire) [][]Wire {
	for len(ports) <= index {
		ports = append(ports, nil)
	}
	ports[index] = append(ports[index], wire)
	return ports
}
