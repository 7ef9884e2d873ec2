package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	completion = `{"id":"chatcmpl-1","created":1,"model":"stand-in","object":"chat.completion",` +
		`"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15},"choices":[{"index":0,"finish_reason":%q,"message":%s}]}`
	askForTool = `{"role":"assistant","content":null,"tool_calls":[{"index":0,"id":"call_0","type":"function",` +
		`"function":{"name":"Calculator","arguments":"{\"input\": \"6 * 7\"}"}}]}`
	sayDone = `{"role":"assistant","content":"Done."}`
)

// model asks for the tool, and answers once it has the tool's result. It parses nothing, so that its own time is next to none.
type model struct {
	firstTurn            time.Duration
	waiting, mostWaiting atomic.Int64
	// results counts the tool's right results.
	results atomic.Int64
}

func (m *model) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if _, result, has := bytes.Cut(must(io.ReadAll(request.Body)), []byte(`"role":"tool"`)); has {
		if bytes.Contains(result, []byte("42")) {
			m.results.Add(1)
		}
		fmt.Fprintf(w, completion, "stop", sayDone)
		return
	}
	if now := m.waiting.Add(1); now > m.mostWaiting.Load() {
		m.mostWaiting.Store(now)
	}
	time.Sleep(m.firstTurn)
	m.waiting.Add(-1)
	fmt.Fprintf(w, completion, "tool_calls", askForTool)
}

// writingTool is a POST, so each of its calls waits for a synced commit. Its answer holds the length of its body.
func (r *rig) writingTool() sketch.Node {
	body := `"sendBody":true,"contentType":"raw","rawContentType":"text/plain","body":"={{ $fromAI('input') }}` + strings.Repeat(".", 42-len("6 * 7")) + `"`
	return sketch.New("Calculator", "httpRequestTool", 4.2, fmt.Sprintf(`{"method":"POST","url":%q,%s,"options":{}}`, r.api, body))
}

func (*rig) localTool() sketch.Node { return sketch.AI("Calculator", "toolCalculator", 1, `{}`) }

// deployAgent publishes an agent that calls one tool for each row.
func (r *rig) deployAgent(path, mode, modelURL string, tool sketch.Node) {
	created := r.ask(http.MethodPost, "/api/v1/credentials",
		fmt.Sprintf(`{"name":%q,"type":"openAiApi","data":{"apiKey":"made-up-model-key","url":%q}}`, path, modelURL))
	r.deploy(sketch.Series(sketch.Webhook(path, mode), sketch.Rows(), sketch.Agent("{{ $json.ask }}", `{}`)).
		Attach(sketch.Model("Model", item.Text(item.At(must(item.Parse(created)), "id"))), "ai_languageModel", "Agent").
		Attach(tool, "ai_tool", "Agent"))
}

func questions(count int) string {
	return `{"rows":[` + strings.TrimSuffix(strings.Repeat(`{"ask":"Multiply."},`, count), ",") + `]}`
}

func (m *model) serve(r *rig, path string, count int) {
	before := m.results.Load()
	r.call(path, questions(count))
	if given := m.results.Load() - before; given != int64(count) {
		panic(fmt.Sprintf("%d results of the tool for %d items", given, count))
	}
}

func agents(*rig) {
	withEngines(chosen(belayFleet(0), belayServe(), n8n()), agentsWithAnInstantModel)
	withRig(func(r *rig) {
		r.stores()
		agentsWithASlowModel(r, r.worker())
	})
	withRig(func(r *rig) {
		r.serve()
		agentsWithASlowModel(r, r.front)
	})
}

func agentsWithAnInstantModel(engines []engine, rigs []*rig) {
	instant := &model{}
	server := httptest.NewServer(instant)
	defer server.Close()
	for _, tool := range []struct {
		kind string
		node func(*rig) sketch.Node
	}{{"local", (*rig).localTool}, {"writing", (*rig).writingTool}} {
		for _, r := range rigs {
			r.deployAgent(tool.kind, "lastNode", server.URL, tool.node(r))
			instant.serve(r, tool.kind, 50)
		}
		for _, count := range []int{50, 500} {
			fmt.Printf("%3d items through an agent with one %-7s tool:", count, tool.kind)
			for i, took := range mediansInTurn(max(*rounds, 750/count), rigs, func(r *rig) { instant.serve(r, tool.kind, count) }) {
				fmt.Printf("  %s %.0f ms", engines[i].name, took)
			}
			fmt.Println()
		}
	}
	fmt.Printf("5000 items: %s %.0f ms\n", engines[0].name, ms(timed(func() { instant.serve(rigs[0], "writing", 5000) })))
}

func agentsWithASlowModel(r *rig, worker *fleet.Process) {
	const count = 4000
	slow := &model{firstTurn: 15 * time.Second}
	server := httptest.NewServer(slow)
	defer server.Close()
	r.deployAgent("slow", "onReceived", server.URL, r.writingTool())
	var sent atomic.Int64
	took := timed(func() {
		r.loop(256, func() bool { return sent.Add(1) <= count && r.call("slow", questions(1)) != "" })
		await("the tools' calls", func() bool { return r.calls.Load() == count })
	})
	fmt.Printf("%d agents with a 15 s turn in %.1f s; most waiting on the model %d; %s peak %.0f MB\n",
		count, took.Seconds(), slow.mostWaiting.Load(), worker.Name, procMB(worker, "status", "VmHWM"))
}
