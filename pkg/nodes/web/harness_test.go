package web_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

// bench stands in for the worker: it sends each operation at once and keeps what it saw.
type bench struct {
	node.Host
	expr.World
	t      testing.TB
	client outbound.Client
	limits policy.Limits
	stores []netip.AddrPort

	mu          sync.Mutex
	credentials map[string]*item.Object
	// recorded is the summary and request of every operation.
	recorded []string
	answer   node.Response
}

func newBench(t testing.TB) *bench {
	b := &bench{t: t, limits: policy.DefaultLimits(), credentials: map[string]*item.Object{}}
	t.Cleanup(b.client.CloseIdleConnections)
	return b
}

func (b *bench) Do(op node.Operation) ([]byte, error) {
	b.mu.Lock()
	b.recorded = append(b.recorded, op.Summary+"\n"+string(bytes.Join(op.Request, []byte("\n"))))
	b.mu.Unlock()
	return op.Send(b.t.Context(), "key-1")
}

func (b *bench) Credential(kind string) (*item.Object, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.credentials[kind], nil
}

func (b *bench) UpdateCredential(kind string, change func(*item.Object) (*item.Object, error)) error {
	data, _ := b.Credential(kind)
	data, err := change(data)
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.credentials[kind] = data
	}
	return err
}

func (b *bench) Conceal(...string)            {}
func (b *bench) Stores() []netip.AddrPort     { return b.stores }
func (b *bench) Respond(answer node.Response) { b.answer = answer }
func (b *bench) Now() time.Time               { return time.Unix(1_800_000_000, 0) }

func (b *bench) object(text string) *item.Object {
	b.t.Helper()
	value, err := item.Parse(text)
	if err != nil {
		b.t.Fatalf("%s: %v", text, err)
	}
	return item.AsObject(value)
}

// build compiles a node, and returns a source of contexts for it.
func (b *bench) build(spec node.Spec, version float64, parameters string) (node.Program, func() *node.Context) {
	b.t.Helper()
	n := &workflow.Node{Name: "Node", Type: spec.Type, Version: version, Parameters: b.object(parameters)}
	config, program, err := spec.Build(&workflow.Workflow{}, n)
	if err != nil {
		b.t.Fatal(err)
	}
	execution := &expr.Execution{Limits: &b.limits, Session: &expr.Session{}, Timezone: time.UTC, Workflow: config.Workflow}
	b.t.Cleanup(execution.Session.Close)
	return program, func() *node.Context {
		scope := expr.Scope{Execution: execution, Ctx: b.t.Context(), Node: n, World: b, Inputs: [][]item.Item{{item.Empty()}}}
		return &node.Context{Scope: scope, Config: config, Host: b}
	}
}

// caller compiles an HTTP Request node from its URL and further parameters. The
// function that it returns gives the items as JSON, or the failure.
func (b *bench) caller(url string, parameters ...string) func() (string, *fault.Error) {
	b.t.Helper()
	program, context := b.build(request.Spec(&b.client), 4.2, "{"+strings.Join(append(parameters, `"url":"`+url+`"`), ",")+"}")
	return func() (string, *fault.Error) {
		c := context()
		if c.Fail(program.Each(c)); c.Err() != nil {
			return "", fault.From(c.Err())
		}
		var values item.Array
		for _, it := range c.Outputs[0] {
			values = append(values, it.JSON)
		}
		return item.JSON(values), nil
	}
}

func (b *bench) mustGive(want, url string, parameters ...string) {
	b.t.Helper()
	if got, failure := b.caller(url, parameters...)(); got != want {
		b.t.Errorf("got %s and %v; want %s", got, failure, want)
	}
}

func (b *bench) mustFail(code fault.Code, delivery fault.Delivery, url string, parameters ...string) fault.Error {
	b.t.Helper()
	got, failure := b.caller(url, parameters...)()
	if failure == nil || failure.Code != code || failure.Delivery != delivery {
		b.t.Fatalf("got %s and %#v; want %s with delivery %d", got, failure, code, delivery)
	}
	return *failure
}

// using stores a credential and returns the parameters that choose it.
func (b *bench) using(kind, data string) string {
	b.credentials[kind] = b.object(data)
	return `"authentication":"genericCredentialType","genericAuthType":"` + kind + `"`
}

func (b *bench) serve(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	b.t.Cleanup(server.Close)
	return server
}

func writeJSON(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(text))
}

const post = `"method":"POST","sendBody":true,"specifyBody":"json","jsonBody":"{\"n\":1}"`

func (*bench) IsPaused(string) bool { return false }
