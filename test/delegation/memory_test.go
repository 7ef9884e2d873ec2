//go:build n8n

package delegation

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
)

// editing publishes versions of one workflow, and calls each once.
type editing struct {
	testbed.Served
	id string
}

func (e *editing) run(w *sketch.Workflow, body string) string {
	if e.id == "" {
		e.id = e.Deploy(w.JSON())
	} else {
		e.API(http.MethodPut, "workflows/"+e.id, w.JSON())
	}
	if err := e.Server.Delegator.Sweep(e.T.Context(), e.Server.Scheduler.History, 0); err != nil {
		e.T.Fatal(err)
	}
	return e.Send(http.MethodPost, "/webhook/edited", body).Text
}

func TestAWholeAgentKeepsItsMemoryThroughEdits(t *testing.T) {
	peer := newPeer(t)
	address := testbed.NewUpstream(t).URL + standin.ModelPath(`[{"report":["user"]}]`)
	model := ai("Model", "lmChatOpenAi", 1, `{"model":"m"}`).With(peer.credential(t, "openAiApi", `{"apiKey":"none","url":"`+address+`"}`))
	for name, settings := range map[string]string{"for want of a credential": `{}`, "always": `{"notes":"belay: batch"}`} {
		t.Run(name, func(t *testing.T) {
			belay := editing{Served: peer.serve(t)}
			var answer string
			for _, prompt := range []string{"alpha", "beta", "alpha", "gamma"} {
				w := sketch.Series(sketch.Webhook("edited", "lastNode"), sketch.Agent(prompt, `{}`).With(settings)).Attach(model, "ai_languageModel", "Agent")
				answer = belay.run(w.Attach(ai("Memory", "memoryBufferWindow", 1.3, `{"sessionIdType":"customKey","sessionKey":"one"}`), "ai_memory", "Agent"), `{}`)
			}
			if strings.Count(answer, "alpha") != 2 || strings.Count(answer, "beta") != 1 {
				t.Errorf("the model got %s", answer)
			}
		})
	}
}

func TestHelpersShareAVectorStoreThroughEdits(t *testing.T) {
	peer := newPeer(t)
	embeddings := ai("Vectors", "embeddingsOpenAi", 1.2, `{}`).With(peer.credential(t, "openAiApi", `{"apiKey":"none","url":"`+searchServices(t)+`/v1"}`))
	version := func(text string) *sketch.Workflow {
		insert, load := ai("Insert", "vectorStoreInMemory", 1, `{"mode":"insert"}`), ai("Load", "vectorStoreInMemory", 1.1, `{"mode":"load","prompt":"`+text+`"}`)
		w := sketch.Series(sketch.Webhook("edited", "lastNode"), insert, load, sketch.New("All", "aggregate", 1, `{"aggregate":"aggregateAllItemData"}`))
		w.Attach(embeddings, "ai_embedding", "Insert").Attach(embeddings.With(`{"name":"More vectors"}`), "ai_embedding", "Load")
		return w.Attach(ai("Text", "documentDefaultDataLoader", 1.1, `{"jsonMode":"expressionData","jsonData":"`+text+`"}`), "ai_document", "Insert")
	}
	belay := editing{Served: peer.serve(t)}
	belay.run(version("alpha"), `{}`)
	if found := belay.run(version("beta"), `{}`); !strings.Contains(found, "alpha") || !strings.Contains(found, "beta") {
		t.Errorf("the store gave %s", found)
	}
}
