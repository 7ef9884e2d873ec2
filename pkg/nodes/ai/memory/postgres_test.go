package memory

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/postgres"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

const password = "a-password-for-tests"

// bench stands in for the worker, in front of a real PostgreSQL. It sends each operation at once, under the key that it is given.
type bench struct {
	node.Host
	t           *testing.T
	connections *postgres.Pools
	port, user  string
	// parameters and key are those of the next call.
	parameters, key string
	version         float64
}

func (b bench) Do(op node.Operation) ([]byte, error) { return op.Send(b.t.Context(), b.key) }
func (bench) Conceal(...string)                      {}
func (bench) Stores() []netip.AddrPort               { return nil }

func (b bench) Credential(string) (*item.Object, error) {
	return item.NewObject(4).SetText("host", "127.0.0.1").SetText("port", b.port).SetText("user", b.user).SetText("password", password), nil
}

func (b bench) CallSubNode(call node.SubCall) ([]item.Item, error) {
	c, program := b.context(call.Item)
	c.Request = call.Request
	err := program.Each(c)
	return append(c.Outputs, nil)[0], err
}

func (b bench) context(input item.Item) (*node.Context, node.Program) {
	parameters, parseErr := item.Parse(b.parameters)
	n := &workflow.Node{Name: "My Mem-1 é.x", Version: b.version, Parameters: item.AsObject(parameters)}
	spec, limits := postgresSpec(b.connections), policy.DefaultLimits()
	config, program, err := spec.Build(&workflow.Workflow{}, n)
	if err := errors.Join(parseErr, err); err != nil {
		panic(err)
	}
	scope := expr.Scope{Execution: &expr.Execution{Limits: &limits, Timezone: time.UTC}, Ctx: b.t.Context(), Node: n, Inputs: [][]item.Item{{input}}}
	return &node.Context{Scope: scope, Config: config, Host: b}, program
}

func inSession(id string) item.Item {
	return item.Item{JSON: item.NewObject(1).SetText("sessionId", id)}
}

func (b bench) keep(id, key string, exchange []chat.Message) error {
	b.key = key
	return chat.Memory{Name: "Memory"}.Keep(&node.Context{Host: b}, inSession(id), exchange)
}

func (b bench) wantRecalled(id string, want []chat.Message) {
	b.t.Helper()
	got, err := chat.Memory{Name: "Memory"}.Recall(&node.Context{Host: b}, inSession(id))
	if err != nil || !reflect.DeepEqual(got, want) {
		b.t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func (b bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Error(err)
	}
}

func (b bench) wantRows(sql, want string) {
	b.t.Helper()
	c, _ := b.context(item.Empty())
	rows, err := b.connections.Do(c, postgres.Work{Run: func(transact postgres.Transact, _ string) (item.Array, error) {
		return transact(query.Statement{SQL: sql})
	}})
	if err != nil || item.JSON(rows) != want {
		b.t.Errorf("%s\ngot  %s, %v\nwant %s", sql, item.JSON(rows), err, want)
	}
}

func TestPostgres(t *testing.T) {
	server := bench{connections: &postgres.Pools{}, port: fleet.Port(fleet.PostgresForTest(t, password).Address), user: "postgres", version: 1.3}
	on := func(name string, test func(bench)) {
		t.Run(name, func(t *testing.T) {
			b := server
			b.t, b.parameters = t, fmt.Sprintf(`{"tableName":%q}`, name)
			test(b)
		})
	}
	said := func(text string) []chat.Message {
		return []chat.Message{{From: chat.User, Text: text}, {From: chat.Assistant, Text: "ok"}}
	}

	on("MixedCase", func(b bench) {
		b.wantRecalled("s", nil)
		b.wantRows("SELECT to_regclass('mixedcase') AS made", `[{"made":null}]`) // a read writes nothing
		b.check(b.keep("s", "k1", withTools("it's", `\u0000`)))
		b.check(b.keep("t", "k2", said("a\x00b")))
		b.wantRecalled("s", withTools("it's", `\u0000`))
		b.wantRecalled("t", said("a\ufffdb"))
		b.wantRows("SELECT message FROM mixedcase WHERE id IN (1, 3, 5) ORDER BY id", `[`+
			`{"message":{"type":"human","content":"it's","additional_kwargs":{},"response_metadata":{"belay_key":"k1"}}},`+
			`{"message":{"name":"Look","type":"tool","content":"\\u0000","tool_call_id":"a","additional_kwargs":{},"response_metadata":{}}},`+
			`{"message":{"type":"ai","content":"done","tool_calls":[],"additional_kwargs":{},"response_metadata":{},"invalid_tool_calls":[]}}]`)
	})

	on("public.repeated", func(b bench) {
		var writers sync.WaitGroup
		for i := range 24 { // they also race to create the table
			writers.Go(func() { b.check(b.keep("s", fmt.Sprint(i%8), said(fmt.Sprint(i%8)))) })
		}
		writers.Wait()
		b.wantRows("SELECT string_agg(message->>'type', ' ' ORDER BY id) AS types FROM repeated", `[{"types":"`+strings.Repeat("human ai ", 7)+`human ai"}]`)
	})

	on("written_by_n8n", func(b bench) {
		b.wantRows("CREATE TABLE written_by_n8n (id SERIAL PRIMARY KEY, session_id VARCHAR(255) NOT NULL, message JSONB NOT NULL)", "[]")
		b.wantRows(`INSERT INTO written_by_n8n (session_id, message) VALUES
			('s0__My_Mem-1___x', '{"type": "human", "content": "Q", "additional_kwargs": {}, "response_metadata": {}}'),
			('s0__My_Mem-1___x', '{"type": "ai", "content": [], "tool_calls": [{"id": "c", "args": {"input": "1+1"}, "name": "Calculator", "type": "tool_call"}]}'),
			('s0__My_Mem-1___x', '{"name": "Calculator", "type": "tool", "content": "2", "tool_call_id": "c"}'),
			('s0__My_Mem-1___x', '{"type": "ai", "content": [{"type": "text", "text": "done"}], "tool_calls": []}')`, "[]")
		done := chat.Message{From: chat.Assistant, Text: "done"}
		b.wantRecalled("s0", nil)
		b.version = 1.4
		b.wantRecalled("s0", []chat.Message{
			{From: chat.User, Text: "Q"},
			{From: chat.Assistant, Calls: []chat.ToolCall{{ID: "c", Name: "Calculator", Arguments: `{"input":"1+1"}`}}},
			{From: chat.ToolResult, Text: "2", CallID: "c", Tool: "Calculator"},
			done,
		})
		b.parameters = `{"tableName":"written_by_n8n","contextWindowLength":1}`
		b.wantRecalled("s0", []chat.Message{done})
	})

	on("granted", func(b bench) {
		const id = "0b0e7a52-7f0a-4a43-9d0c-3f1f4f2f8a11"
		for _, sql := range []string{
			"CREATE TABLE granted (id BIGINT GENERATED ALWAYS AS IDENTITY, session_id UUID, message JSON)", "REVOKE CREATE ON SCHEMA public FROM PUBLIC",
			"CREATE USER chat PASSWORD '" + password + "'", "GRANT SELECT, INSERT ON granted TO chat",
		} {
			b.wantRows(sql, "[]")
		}
		b.user = "chat"
		b.check(b.keep(id, "k", said("hello")))
		b.wantRecalled(id, said("hello"))
	})

	on("a; b", func(b bench) {
		if err := b.keep("s", "k", said("hello")); err == nil || !strings.Contains(err.Error(), "only letters") {
			b.t.Errorf("a name that is not plain gave %v", err)
		}
		if err := b.keep("", "k", said("hello")); !errors.Is(err, errNoSession) {
			b.t.Errorf("no session gave %v", err)
		}
	})
}
