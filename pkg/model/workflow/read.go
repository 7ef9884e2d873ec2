package workflow

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a workflow's time zone must not depend on the machine

	"github.com/belay-engine/belay/pkg/model/item"
)

// The limits on one workflow.
const (
	MaxBytes = 16 << 20
	MaxNodes = 2000
	// MaxStaticData is what fits in one entry of the key-value store.
	MaxStaticData = 900 << 10
	// maxIndex bounds a wire's input or output number.
	maxIndex = 1000
)

// Read reads a file that holds exactly one workflow.
func Read(data []byte) (*Workflow, error) {
	all, err := ReadAll(data)
	if err != nil {
		return nil, err
	}
	if len(all) != 1 {
		return nil, fmt.Errorf("holds %d workflows, where one is needed", len(all))
	}
	return all[0], nil
}

// ReadAll reads an editor export, a clipboard copy, an API response, or an array of those.
func ReadAll(data []byte) ([]*Workflow, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("larger than the limit of %d MiB for a workflow file", MaxBytes>>20)
	}
	value, err := item.ParseFile(data)
	if err != nil {
		return nil, err
	}
	value = unwrap(value)
	list, isList := value.(item.Array)
	if !isList {
		list = item.Array{value}
	}
	if len(list) == 0 {
		return nil, errors.New("holds no workflow")
	}
	all := make([]*Workflow, len(list))
	for i, element := range list {
		if all[i], err = FromValue(unwrap(element)); err != nil {
			if isList {
				err = fmt.Errorf("workflow %d: %w", i+1, err)
			}
			return nil, err
		}
	}
	return all, nil
}

// unwrap removes the envelopes that n8n's APIs put around workflows.
func unwrap(value item.Value) item.Value {
	for _, envelope := range []string{"data", "workflow"} {
		if inner := item.At(value, envelope); inner != nil && item.At(value, "connections") == nil {
			return unwrap(inner)
		}
	}
	return value
}

// FromValue reads one workflow from its JSON.
func FromValue(value item.Value) (*Workflow, error) {
	source := item.AsObject(value)
	nodes, ok := source.Get("nodes").(item.Array)
	if !ok {
		return nil, errors.New(`not an n8n workflow: it has no "nodes" list`)
	}
	if len(nodes) > MaxNodes {
		return nil, fmt.Errorf("has %d nodes, more than the limit of %d", len(nodes), MaxNodes)
	}
	w := &Workflow{ID: source.Text("id"), Name: source.Text("name"), Source: source, byName: make(map[string]*Node, len(nodes))}
	for i, element := range nodes {
		name := item.AsObject(element).Text("name")
		if name == "" {
			return nil, fmt.Errorf("node %d has no name", i+1)
		}
		node, err := readNode(item.AsObject(element))
		if err != nil {
			return nil, fmt.Errorf("node %q: %w", name, err)
		}
		if other := w.byName[name]; other == nil || other.Type == StickyNote {
			w.byName[name] = node
		} else if node.Type != StickyNote {
			return nil, fmt.Errorf("node %q: another node has the same name", name)
		}
		node.Pinned = readPinned(item.At(source, "pinData", name))
		w.Nodes = append(w.Nodes, node)
	}
	if err := w.readWires(source.Get("connections")); err != nil {
		return nil, err
	}
	var err error
	if w.Settings, err = readSettings(item.AsObject(source.Get("settings"))); err != nil {
		return nil, fmt.Errorf("settings: %w", err)
	}
	return w, nil
}

func readSettings(source *item.Object) (Settings, error) {
	settings := Settings{
		DepthFirst:     source.Text("executionOrder") == "v1",
		DiscardSuccess: source.Text("saveDataSuccessExecution") == "none",
		DiscardError:   source.Text("saveDataErrorExecution") == "none",
		DiscardManual:  source.Text("saveManualExecutions") == "false",
		CallerPolicy:   source.Text("callerPolicy"),
		CallerIDs:      strings.Fields(strings.ReplaceAll(source.Text("callerIds"), ",", " ")),
	}
	// The editor writes "DEFAULT" for a setting that follows the instance.
	if id := source.Text("errorWorkflow"); id != "DEFAULT" {
		settings.ErrorWorkflow = id
	}
	if name := source.Text("timezone"); name != "" && name != "DEFAULT" {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return settings, fmt.Errorf("unknown timezone %q", name)
		}
		settings.Timezone = zone
	}
	seconds, err := number(source, "executionTimeout", 0)
	settings.Timeout = duration(seconds, time.Second)
	return settings, err
}

// number reads a field that exports hold as a number or as text.
func number(source *item.Object, key string, fallback float64) (float64, error) {
	text := strings.TrimSpace(source.Text(key))
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%s must be a number, not %s", key, item.JSON(source.Get(key)))
	}
	return n, nil
}

// duration converts without overflow: anything past a century counts as one.
func duration(amount float64, unit time.Duration) time.Duration {
	const century = float64(100 * 365 * 24 * time.Hour)
	return time.Duration(max(min(amount*float64(unit), century), -century))
}
