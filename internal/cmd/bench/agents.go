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

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	completion = `{"id":"chatcmpl-1","created":1,"model":"stand-in","object":"chat.completion",` +
		`"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15},"choices":[{"index":0,"finish_reason":%q,"message":%s}]}`
	askForTool = `{"role":"assistant","content":null,"tool_calls":[{"index":0,"id":"call_0","type":"function",` +
		`"function":{"name":"Charge","arguments":"{\"order\": \"A7\"}"}}]}`
	sayDone = `{"role":"assistant","content":"Done."}`
)

// model asks for the tool, and answers once it has the tool's result. It parses nothing, so that its own time is next to none.
type model struct {
	firstTurn            time.Duration
	waiting, mostWaiting atomic.Int64
}

func (m *model) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if bytes.Contains(must(io.ReadAll(request.Body)), []byte(`"role":"tool"`)) {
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

// deployAgent publishes an agent that calls one tool for each row. The tool is a POST.
func (r *rig) deployAgent(path, mode, modelURL string) {
	created := r.ask(http.MethodPost, "/api/v1/credentials",
		fmt.Sprintf(`{"name":%q,"type":"openAiApi","data":{"apiKey":"made-up-model-key","url":%q}}`, path, modelURL))
	r.deploy(sketch.Chain(sketch.Webhook(path, mode), sketch.Rows(), sketch.Agent("{{ $json.ask }}", `{}`)).
		Attach(sketch.Model("Model", item.Text(item.At(must(item.Parse(created)), "id"))), "ai_languageModel", "Agent").
		Attach(sketch.RequestTool("Charge", r.api+"/charge?order={{ $fromAI('order') }}"), "ai_tool", "Agent"))
}

func questions(count int) string {
	return `{"rows":[` + strings.TrimSuffix(strings.Repeat(`{"ask":"Charge order A7."},`, count), ",") + `]}`
}

func (r *rig) askAgent(count int) {
	before := r.calls.Load()
	r.call("instant", questions(count))
	if made := r.calls.Load() - before; made != int64(count) {
		panic(fmt.Sprintf("%d calls of the tool for %d items", made, count))
	}
}

func agents(*rig) {
	withEngines(chosen(belayFleet(0), belayServe(), n8n()), agentsWithAnInstantModel)
	withRig(agentsWithASlowModel)
}

func agentsWithAnInstantModel(engines []engine, rigs []*rig) {
	server := httptest.NewServer(&model{})
	defer server.Close()
	for _, r := range rigs {
		r.deployAgent("instant", "lastNode", server.URL)
		r.askAgent(50)
	}
	for _, count := range []int{50, 500} {
		fmt.Printf("%3d items through an agent with one tool:", count)
		for i, took := range mediansInTurn(max(*rounds, 750/count), rigs, func(r *rig) { r.askAgent(count) }) {
			fmt.Printf("  %s %.0f ms", engines[i].name, took)
		}
		fmt.Println()
	}
	fmt.Printf("5000 items: %s %.0f ms\n", engines[0].name, ms(timed(func() { rigs[0].askAgent(5000) })))
}

func agentsWithASlowModel(r *rig) {
	const count = 4000
	slow := &model{firstTurn: 15 * time.Second}
	server := httptest.NewServer(slow)
	defer server.Close()
	r.stores()
	worker := r.worker()
	r.deployAgent("slow", "onReceived", server.URL)
	var sent atomic.Int64
	took := timed(func() {
		r.loop(256, func() bool { return sent.Add(1) <= count && r.call("slow", questions(1)) != "" })
		await("the tools' calls", func() bool { return r.calls.Load() == count })
	})
	fmt.Printf("%d agents with a 15 s turn in %.1f s; most waiting on the model %d; worker peak %.0f MB\n",
		count, took.Seconds(), slow.mostWaiting.Load(), procMB(worker, "status", "VmHWM"))
}
