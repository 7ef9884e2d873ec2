package nodetype_test

import (
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes"
)

const base, ai = nodetype.Base, nodetype.AI

func newNode(t *testing.T, nodeType string, version float64, parameters string) *workflow.Node {
	t.Helper()
	value, err := item.ParseStored(parameters)
	if err != nil {
		t.Fatal(err)
	}
	return &workflow.Node{Name: "N", Type: nodeType, Version: version, Parameters: item.AsObject(value)}
}

func TestTraits(t *testing.T) {
	for _, c := range []struct {
		nodeType, parameters string
		has, lacks           nodetype.Trait
	}{
		{base + "postgres", `{}`, nodetype.Database, nodetype.Messenger | nodetype.Computes},
		{base + "code", `{}`, nodetype.TakesBatch, nodetype.Computes},
		{base + "code", `{"mode":"runOnceForEachItem"}`, nodetype.Script, nodetype.TakesBatch | nodetype.Gathers},
		{base + "slack", `{"operation":"sendAndWait"}`, nodetype.AwaitsAnswer, nodetype.Store},
		{base + "github", `{"resource":"workflow","operation":"dispatchAndWait"}`, nodetype.AwaitsAnswer, nodetype.WaitsForPerson},
		{base + "formTrigger", `{"responseMode":"lastNode"}`, nodetype.AnswersCaller, nodetype.Attended},
		{base + "removeDuplicates", `{}`, nodetype.TakesBatch, nodetype.Computes},
		{ai + "vectorStorePinecone", `{}`, nodetype.TakesBatch, nodetype.Computes},
		{"n8n-nodes-acme.orderTrigger", `{}`, nodetype.Trigger, nodetype.ActsOnExecution},
		{"n8n-nodes-acme.set", `{}`, 0, nodetype.Computes},
	} {
		n := newNode(t, c.nodeType, 1, c.parameters)
		if c.has != 0 && !nodetype.Has(n, c.has) || nodetype.Has(n, c.lacks) {
			t.Errorf("%s with %s: want the traits %b and none of %b", c.nodeType, c.parameters, c.has, c.lacks)
		}
	}
}

func TestOperation(t *testing.T) {
	for _, c := range [][3]string{
		{"postgres", `{}`, "insert"},
		{"postgres", `{"operation":"select"}`, "select"},
		{"slack", `{"resource":"message"}`, "send"},
		{"slack", `{"resource":"channel"}`, ""},
		{"hubspot", `{}`, ""},
	} {
		if got := nodetype.Operation(newNode(t, base+c[0], 1, c[1])); got != c[2] {
			t.Errorf("%s with %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestOutputs(t *testing.T) {
	for _, c := range []struct {
		nodeType   string
		version    float64
		parameters string
		want       int
	}{
		{base + "httpRequest", 4, `{}`, 1},
		{base + "switch", 3, `{"rules":{"values":[{},{}]},"options":{"fallbackOutput":"extra"}}`, 3},
		{base + "switch", 3, `{"mode":"expression","numberOutputs":7}`, 7},
		{base + "switch", 3, `{"mode":"expression","numberOutputs":"={{ 7 }}"}`, 5},
		{ai + "sentimentAnalysis", 1, `{}`, 3},
		{ai + "textClassifier", 1, `{"categories":{"categories":[{},{}]},"options":{"fallback":"other"}}`, 3},
		{"n8n-nodes-acme.if", 1, `{}`, 5},
	} {
		n := newNode(t, c.nodeType, c.version, c.parameters)
		n.OnError, n.Outputs = workflow.ErrorOutput, make([][]workflow.Wire, 6)
		if got := nodetype.Outputs(n); got != c.want {
			t.Errorf("%s with %s has %d outputs, want %d", c.nodeType, c.parameters, got, c.want)
		}
	}
}

// The table and Belay's own nodes describe the same types, so neither may drift from the other.
func TestTableAgreesWithNativeNodes(t *testing.T) {
	compared := 0
	for _, spec := range nodes.All() {
		for _, version := range spec.Versions {
			n := newNode(t, spec.Type, version, `{}`)
			_, program, err := spec.Build(&workflow.Workflow{Nodes: []*workflow.Node{n}}, n)
			if err != nil { // it needs parameters
				continue
			}
			compared++
			if starts := program.Trigger != node.NoTrigger; starts != nodetype.Has(n, nodetype.Trigger) {
				t.Errorf("%s %v: the table is wrong about whether it is a trigger", spec.Type, version)
			}
			if nodetype.Has(n, nodetype.Condition|nodetype.Splits|nodetype.Computes) && nodetype.Outputs(n) != max(program.Outputs, 1) {
				t.Errorf("%s %v has %d outputs, and the table says %d", spec.Type, version, program.Outputs, nodetype.Outputs(n))
			}
		}
	}
	if compared < 50 {
		t.Errorf("only %d versions were compared", compared)
	}
}

func TestOnlyReads(t *testing.T) {
	for _, c := range []struct {
		nodeType   string
		version    float64
		parameters string
		want       bool
	}{
		{base + "notion", 2, `{"resource":"databasePage","operation":"getAll"}`, true},
		{base + "googleDriveTool", 3, `{"operation":"download"}`, true},
		{base + "googleSheets", 4.5, `{}`, true},
		{base + "github", 1, `{"resource":"repository"}`, true},
		{base + "httpRequest", 4, `{}`, true},
		{ai + "vectorStoreQdrant", 1, `{"mode":"load"}`, true},
		{ai + "vectorStoreQdrant", 1, `{"mode":"insert"}`, false},
		{base + "github", 1, `{}`, false},
		{base + "googleSheets", 99, `{}`, false},
		{base + "googleSheets", 4.5, `{"operation":"append"}`, false},
		{base + "googleSheets", 4.5, `{"operation":"={{ 'read' }}"}`, false},
		{base + "mongoDb", 1, `{"operation":"findOneAndUpdate"}`, false},
		{base + "rocketchat", 1, `{"resource":"subscriptions","operation":"read"}`, false},
		{base + "httpRequest", 4, `{"method":"POST"}`, false},
		{"n8n-nodes-acme.shop", 1, `{"operation":"get"}`, false},
	} {
		if got := nodetype.OnlyReads(newNode(t, c.nodeType, c.version, c.parameters)); got != c.want {
			t.Errorf("%s %v with %s: got %t", c.nodeType, c.version, c.parameters, got)
		}
	}
}
