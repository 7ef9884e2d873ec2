package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/model/item"
)

// deployAgent publishes an agent that calls one tool for each row. Its model's first turn takes so long.
func (r *rig) deployAgent(path, mode, model string, firstTurn time.Duration) {
	script := fmt.Sprintf(`[{"call":[["Charge",{"order":"A7"}]],"after":%d},{"say":"Done."}]`, firstTurn.Milliseconds())
	created := r.ask(http.MethodPost, "/api/v1/credentials",
		fmt.Sprintf(`{"name":%q,"type":"openAiApi","data":{"apiKey":"made-up-model-key","url":%q}}`, path, model+standin.ModelPath(script)))
	r.deploy(sketch.Chain(sketch.Webhook(path, mode), sketch.Rows(), sketch.Agent("{{ $json.ask }}", `{}`)).
		Attach(sketch.Model("Model", item.Text(item.At(must(item.Parse(created)), "id"))), "ai_languageModel", "Agent").
		Attach(sketch.RequestTool("Charge", r.api+"/charge?order={{ $fromAI('order') }}"), "ai_tool", "Agent"))
}

func questions(count int) string {
	return `{"rows":[` + strings.TrimSuffix(strings.Repeat(`{"ask":"Charge order A7."},`, count), ",") + `]}`
}

func (r *rig) timeAgent(engine string, counts ...int) {
	r.call("instant", questions(counts[0]))
	for _, count := range counts {
		before := r.calls.Load()
		took := median(5, func() { r.call("instant", questions(count)) })
		if made := r.calls.Load() - before; made != 5*int64(count) {
			panic(fmt.Sprintf("%s: %d calls of the tool for five times %d items", engine, made, count))
		}
		fmt.Printf("%-6s %4d items through an agent with one tool: %.0f ms\n", engine, count, ms(took))
	}
}

func agents(r *rig) {
	var waiting, mostWaiting atomic.Int64
	scripted := &standin.API{}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if now := waiting.Add(1); now > mostWaiting.Load() {
			mostWaiting.Store(now)
		}
		defer waiting.Add(-1)
		scripted.ServeHTTP(w, request)
	}))
	defer model.Close()
	r.stores()
	worker := r.worker()

	r.deployAgent("instant", "lastNode", model.URL, 0)
	r.timeAgent("fleet", 50, 500, 5000)
	if *n8nProgram != "" {
		withRig(func(peer *rig) {
			n8n().start(peer)
			peer.deployAgent("instant", "lastNode", model.URL, 0)
			peer.timeAgent("n8n", 50, 500)
		})
	}

	const count = 4000
	r.deployAgent("slow", "onReceived", model.URL, 15*time.Second)
	var sent atomic.Int64
	before := r.calls.Load()
	took := timed(func() {
		r.loop(256, func() bool { return sent.Add(1) <= count && r.call("slow", questions(1)) != "" })
		await("the tools' calls", func() bool { return r.calls.Load()-before == count })
	})
	fmt.Printf("%d agents with a 15 s turn in %.1f s; most waiting on the model %d; worker peak %.0f MB\n",
		count, took.Seconds(), mostWaiting.Load(), procMB(worker, "status", "VmHWM"))
}
