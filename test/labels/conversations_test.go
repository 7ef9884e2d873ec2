package labels

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/store/streams"
)

func TestAnErasedExchangeLeavesTheMemoryThatWorkersShare(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *rig{"fleet": onFleet, "cluster": onCluster} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.join(false, "default")
			r.govern(byOrder)
			address := r.upstream.URL + standin.ModelPath(`[{"report":["user"]}]`)
			r.api.API(http.MethodPost, "credentials", `{"name":"model","type":"openAiApi","data":{"apiKey":"made-up-key","url":"`+address+`"}}`)
			agent := sketch.AI("Agent", "agent", 2.2, `{"promptType":"define","text":"={{ $json.body.id }}"}`)
			model := sketch.AI("Model", "lmChatOpenAi", 1.2, `{"model":{"value":"stand-in"}}`).With(`{"credentials":{"openAiApi":{"name":"model"}}}`)
			memory := sketch.AI("Memory", "memoryBufferWindow", 1.3, `{"sessionIdType":"customKey","sessionKey":"k"}`)
			id := r.api.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), agent).Attach(model, "ai_languageModel", "Agent").Attach(memory, "ai_memory", "Agent").JSON())
			say := func(text string) string {
				return item.Text(item.At(r.fire("in", `{"id":"`+text+`"}`).JSON(), "output"))
			}

			say("one")
			say("private")
			equal(r, "what the model hears", say("three"), "one | private | three")
			r.api.Ended(id, 3)
			conversations := must(must(jetstream.New(r.natsClient())).Stream(r.Context(), streams.ConversationsStream))
			sealed := string(must(conversations.GetLastMsgForSubject(r.Context(), "belay.conversations.>")).Data)
			r.liesIn(sealed, streams.ConversationsStream+"/msgs")

			r.eraseWhole("order=private")
			for file := range strings.FieldsSeq(r.holding(sealed)) {
				if strings.Contains(file, streams.ConversationsStream+"/msgs") { // a Raft log is beyond reach
					r.Errorf("%s still holds the session as it was", file)
				}
			}
			equal(r, "what the model hears then", say("four"), "one | three | four")
		})
	}
}
