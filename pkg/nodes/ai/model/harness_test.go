package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/ai/model"
)

const madeUpKey = "made-up-key"

// request is one that reached the stand-in.
type request struct {
	path   string
	header http.Header
	body   item.Value
}

// bench stands in for the worker, and for a provider on loopback.
type bench struct {
	node.Host
	expr.World
	t      *testing.T
	url    string
	config *node.Config
	// fields are further ones for the credential, as JSON in which URL stands for the stand-in's.
	fields  string
	program node.Program
	turn    *node.Turn

	mu       sync.Mutex
	requests []request
}

func parse(t testing.TB, text string) item.Value {
	t.Helper()
	value, err := item.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func build(t *testing.T, kind string, version float64, parameters string) (*node.Config, node.Program, error) {
	specs := model.Specs()
	spec := specs[slices.IndexFunc(specs, func(s node.Spec) bool { return strings.HasSuffix(s.Type, "."+kind) })]
	return spec.Build(&workflow.Workflow{}, &workflow.Node{Name: "Model", Type: spec.Type, Version: version, Parameters: item.AsObject(parse(t, parameters))})
}

// newBench compiles a node. URL in its parameters stands for the stand-in's.
func newBench(t *testing.T, kind string, version float64, parameters string, answer func(http.ResponseWriter, request)) *bench {
	b := &bench{t: t, fields: "{}"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := request{path: r.URL.RequestURI(), header: r.Header}
		got.body, _ = item.Parse(string(body))
		b.mu.Lock()
		defer b.mu.Unlock()
		b.requests = append(b.requests, got)
		w.Header().Set("Content-Type", "application/json")
		answer(w, got)
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	var err error
	if b.config, b.program, err = build(t, kind, version, strings.ReplaceAll(parameters, `"URL`, `"`+b.url)); err != nil {
		t.Fatal(err)
	}
	return b
}

func answering(status int, body string) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, _ request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Credential has the stand-in's address in each field that can hold one.
func (b *bench) Credential(kind string) (*item.Object, error) {
	known, _ := credential.TypeNamed(kind)
	data := item.NewObject(4).SetText("apiKey", madeUpKey)
	for _, name := range []string{"url", "baseUrl", "host", "endpoint", "foundryEndpoint"} {
		if _, has := known.Field(name); has {
			data.SetText(name, b.url+"/")
		}
	}
	for name, value := range item.AsObject(parse(b.t, b.fields)).All() {
		data.Set(name, value)
	}
	if !slices.Contains(credential.Secrets(kind, data), madeUpKey) {
		b.t.Errorf("the key of %s is not masked", kind)
	}
	return data, credential.Check(kind, data)
}

func (b *bench) Do(op node.Operation) ([]byte, error) {
	if "http://"+op.Host != b.url {
		b.t.Fatalf("the turn would go to %s", op.Host)
	}
	if recorded := fmt.Sprintf("%s %s", op.Summary, op.Request); op.Effect != node.Read || strings.Contains(recorded, madeUpKey) {
		b.t.Errorf("the turn has the effect %d, and is recorded as %s", op.Effect, recorded)
	}
	return op.Send(b.t.Context(), "key-1")
}

func (b *bench) Stores() []netip.AddrPort { return nil }

func (b *bench) CallSubNode(call node.SubCall) ([]item.Item, error) {
	return b.run(call.Item, call.Request)
}

func (b *bench) run(input item.Item, asked node.Request) ([]item.Item, error) {
	limits := policy.DefaultLimits()
	execution := &expr.Execution{Limits: &limits, Session: &expr.Session{}, Timezone: time.UTC, Workflow: b.config.Workflow}
	defer execution.Session.Close()
	scope := expr.Scope{Execution: execution, Ctx: b.t.Context(), Node: b.config.Node, World: b, Inputs: [][]item.Item{{input}}}
	c := &node.Context{Scope: scope, Config: b.config, Host: b, Request: asked}
	c.Fail(b.program.Each(c))
	b.turn = c.Turn
	return append(c.Outputs, nil)[0], c.Err()
}

func (b *bench) ask(prompt *chat.Prompt) (chat.Reply, error) {
	given, err := b.run(item.Empty(), prompt)
	if err != nil {
		return chat.Reply{}, err
	}
	return chat.ReplyIn(given, "Model")
}

func (b *bench) received() []request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests)
}

func (b *bench) only() request {
	b.t.Helper()
	requests := b.received()
	if len(requests) != 1 {
		b.t.Fatalf("%d requests arrived, and not one", len(requests))
	}
	return requests[0]
}

func question() *chat.Prompt {
	return &chat.Prompt{Messages: []chat.Message{{From: chat.User, Text: "Hi"}}}
}

// inAnyDialect is an answer that each wire format can read.
const inAnyDialect = `{"choices":[{"message":{"content":"Hello"}}],"output":[{"type":"message","content":[{"type":"output_text","text":"Hello"}]}],
	"content":[{"type":"text","text":"Hello"}],"candidates":[{"content":{"parts":[{"text":"Hello"}]}}],"message":{"content":"Hello"}}`
