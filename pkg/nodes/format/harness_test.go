package format_test

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format"
)

// call is one node, with parameters that hold no expressions.
type call struct {
	node       string
	version    float64
	parameters string
	credential *item.Object
	// limit, if set, is the bytes that the execution may hold.
	limit int
}

type seededWorld struct {
	expr.World
	source rand.Source
}

func (w seededWorld) Random() uint64 { return w.source.Uint64() }

type credentialHost struct {
	node.Host
	fields *item.Object
}

func (h credentialHost) Credential(string) (*item.Object, error) { return h.fields, nil }

func (n call) run(t *testing.T, items ...item.Item) ([]item.Item, error) {
	t.Helper()
	var spec node.Spec
	for _, candidate := range format.Specs() {
		if candidate.Type == "n8n-nodes-base."+n.node {
			spec = candidate
		}
	}
	subject := &workflow.Node{Version: cmp.Or(n.version, 1), Parameters: object(t, cmp.Or(n.parameters, "{}")).Object()}
	config, program, err := spec.Build(&workflow.Workflow{}, subject)
	if err != nil {
		return nil, err
	}
	limits := policy.DefaultLimits()
	limits.ExecutionBytes = cmp.Or(n.limit, limits.ExecutionBytes)
	c := &node.Context{Config: config, Host: credentialHost{fields: n.credential}, Scope: expr.Scope{
		Execution: &expr.Execution{Limits: &limits},
		Ctx:       t.Context(),
		Node:      subject,
		Inputs:    [][]item.Item{items},
		World:     seededWorld{source: rand.NewPCG(1, 2)},
	}}
	if program.All != nil {
		err = program.All(c)
	}
	for ; program.Each != nil && c.Index < len(items) && err == nil; c.Index++ {
		err = program.Each(c)
	}
	if err = cmp.Or(c.Err(), err); err != nil || c.Outputs == nil {
		return nil, err
	}
	return c.Outputs[0], nil
}

func (n call) mustRun(t *testing.T, items ...item.Item) []item.Item {
	t.Helper()
	out, err := n.run(t, items...)
	if err != nil {
		t.Fatalf("%s %s: %v", n.node, n.parameters, err)
	}
	return out
}

func (n call) wantJSON(t *testing.T, want string, items ...item.Item) {
	t.Helper()
	var values item.Array
	for _, it := range n.mustRun(t, items...) {
		values = append(values, it.JSON)
	}
	if got := item.JSON(values); got != want {
		t.Errorf("%s %s\n got %s\nwant %s", n.node, n.parameters, got, want)
	}
}

func (n call) wantError(t *testing.T, part string, items ...item.Item) {
	t.Helper()
	if _, err := n.run(t, items...); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%s %s: got the error %v, want one with %q", n.node, n.parameters, err, part)
	}
}

func object(t *testing.T, json string) item.Item {
	t.Helper()
	value, err := item.Parse(json)
	if err != nil {
		t.Fatal(err)
	}
	return item.Item{JSON: value}
}

func withText(text string) item.Item {
	return item.Item{JSON: item.NewObject(1).SetText("data", text)}
}

func withFile(content string) item.Item {
	return item.Item{JSON: item.NewObject(0), Files: item.Files{attachment.New("data", []byte(content), "rows.csv", "")}}
}
