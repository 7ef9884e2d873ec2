package delegate_test

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
)

func TestAWaitingForwarderGetsTheSameAnswerEachTimeThatItAsks(t *testing.T) {
	t.Parallel()
	respond := sketch.New("Respond", "respondToWebhook", 1.1, `{"respondWith":"text","responseBody":"later","options":{"responseCode":503}}`)
	for name, c := range map[string]struct {
		mode string
		last sketch.Node
		want string
	}{
		"the last node":  {"lastNode", sketch.NoOp("Done"), `200 [{"chatInput":"hi"}]`},
		"a failure":      {"lastNode", sketch.Fail("Fail", "a secret"), `500 {"message":"Error in workflow"}`},
		"a Respond node": {"responseNode", respond, `503 later`},
	} {
		t.Run(name, func(t *testing.T) {
			n8n := newStandIn(t)
			belay := n8n.serve(t)
			chat := sketch.AI("Chat", "chatTrigger", 1.1, `{"public":true,"options":{"responseMode":"`+c.mode+`"}}`)
			id := belay.Deploy(sketch.Series(chat, c.last).Setting(delegate.ForwardSetting, item.Bool(true)).JSON())
			var ingress, token string
			n8n.with(func() {
				ingress, token = regexp.MustCompile(`/webhook/belay-forwarded/\w+`).FindString(item.JSON(n8n.workflows[0])), n8n.token
			})
			for range 2 {
				reply := belay.Send(http.MethodPost, ingress, `{"items":[{"json":{"chatInput":"hi"}},{"json":{}}]}`, "Belay-Token", token, "Idempotency-Key", "one")
				answer := item.AsObject(reply.JSON())
				body, _ := base64.StdEncoding.DecodeString(answer.Text("body"))
				expect(t, "the delivery", reply.Status, http.StatusOK)
				expect(t, "the answer", answer.Text("status")+" "+string(body), c.want)
			}
			expect(t, "executions", len(belay.Ended(id, 1)), 1)
		})
	}
}
