package script

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

func build(parameters *item.Object) (*node.Config, node.Program, error) {
	spec := code()
	return spec.Build(&workflow.Workflow{}, &workflow.Node{Name: "Code", Version: 2, Parameters: parameters})
}

// outcome runs Code on two items, and words what it emits, with lineage, or its error.
func outcome(t *testing.T, mode, source string) string {
	t.Helper()
	config, program, err := build(item.NewObject(2).SetText("mode", mode).SetText("jsCode", source))
	if err != nil {
		t.Fatal(err)
	}
	limits, runs := policy.DefaultLimits(), &journal.Runs{}
	runs.Add(&journal.Run{Outputs: [][]item.Item{{item.Empty(), item.Empty()}}})
	c := &node.Context{Config: config, Scope: expr.Scope{
		Execution: &expr.Execution{Runs: runs, Limits: &limits},
		Ctx:       t.Context(), Node: config.Node, Inputs: [][]item.Item{runs.Input(journal.Source{})},
	}}
	function := program.All
	if mode == forEachItem {
		function = program.Each
	}
	if err := function(c); err != nil {
		return err.Error()
	}
	var emitted []string
	for _, output := range c.Outputs {
		for _, it := range output {
			emitted = append(emitted, item.JSON(it.JSON))
			for _, parent := range it.From {
				emitted = append(emitted, fmt.Sprintf("<%d", parent.Index))
			}
		}
	}
	return strings.Join(emitted, " ")
}

func TestWhatCodeMayReturn(t *testing.T) {
	for _, c := range []struct{ mode, source, want string }{
		{forAllItems, `return [{a: 1}, {a: 2}]`, `{"a":1} {"a":2}`},
		{forAllItems, `return {a: 1, binary: {}}`, `{"a":1,"binary":{}}`},
		{forAllItems, `return null`, ``},
		{forAllItems, `return items.reverse()`, `{} <1 {} <0`},
		{forAllItems, `return [{json: {}, pairedItem: [{item: 1}, 0, 7]}]`, `{} <1 <0`},
		{forAllItems, `return [{json: {}, error: {message: 'm'}}]`, `{"error":"m"}`},
		{forAllItems, `return 'done'`, `the code must return an array of objects, not string`},
		{forAllItems, `return [{json: []}]`, `returned item 0: json must be an object, not array`},
		{forAllItems, `return [{json: {}}, {}]`, `returned item 1 has no "json" key, though other items have`},
		{forAllItems, `return [{json: {}, a: 1}]`, `the returned items have the key "a" beside the reserved key "json": put their data under json`},
		{forAllItems, `return [{binary: {data: {}}}]`, `returned item 0: binary.data.data must be base64 text, not undefined`},
		{forEachItem, "// $input.all()\nreturn {json: {a: 1}, b: 2}", `{"a":1}`},
		{forEachItem, `return`, ``},
		{forEachItem, `return [{}]`, `the code must return one object for each item, not array`},
		{forEachItem, `return $input.last()`, `$input.last is only for the mode Run Once for All Items; use $input.item`},
	} {
		if got := outcome(t, c.mode, c.source); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.source, got, c.want)
		}
	}
}

func TestPythonIsRefusedByName(t *testing.T) {
	_, _, err := build(item.NewObject(1).SetText("language", "pythonNative"))
	if _, unsupported := errors.AsType[*node.UnsupportedError](err); !unsupported || !strings.Contains(err.Error(), "pythonNative") {
		t.Errorf("got %v", err)
	}
}

func TestWhatJavaScriptLacksIsRefusedByName(t *testing.T) {
	for want, parameters := range map[string]*item.Object{
		"crypto.subtle": item.NewObject(1).SetText("jsCode", "return require('crypto').subtle"),
		`locale "haw"`:  item.NewObject(1).Set("options", item.Array{item.String("=on {{ $now.setLocale('haw') }}")}),
	} {
		_, _, err := build(parameters)
		if _, unsupported := errors.AsType[*node.UnsupportedError](err); !unsupported || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
