package delegate_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/server"
)

func cursorAt(position string) item.Value { return parse(`{"node:Mail":{"at":"` + position + `"}}`) }

func polling(label string) string {
	w := sketch.Series(sketch.New("Mail", "gmailTrigger", 1, `{"label":"`+label+`"}`), sketch.NoOp("App"))
	export := item.AsObject(parse(w.Setting(delegate.ForwardSetting, item.Bool(true)).JSON()))
	return item.JSON(export.Set("staticData", cursorAt("export")))
}

// poll waits until the one active forwarder is one that holds a text. It moves that one's cursor, and returns where it was.
func (s *standIn) poll(t *testing.T, holding, position string) (before string) {
	t.Helper()
	testbed.Eventually(t, "one active forwarder with "+holding, func() (found bool) {
		s.with(func() {
			var active []*item.Object
			for _, w := range s.workflows {
				if item.Truthy(w.Get("active")) {
					active = append(active, w)
				}
			}
			if found = len(active) == 1 && strings.Contains(item.JSON(active[0]), holding); found {
				cursor := item.AsObject(item.At(active[0], "staticData", "node:Mail"))
				before = cursor.Text("at")
				cursor.SetText("at", position)
			}
		})
		return found
	})
	return before
}

func TestAForwarderGoesOnFromTheOneThatItReplaces(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	belay := n8n.serve(t)
	id := belay.Deploy(polling("a"))
	path := "workflows/" + id
	expect(t, "at first", n8n.poll(t, `"label":"a"`, "1"), "export")
	belay.API(http.MethodPut, path, polling("b"))
	expect(t, "after an edit", n8n.poll(t, `"label":"b"`, "2"), "1")
	belay.API(http.MethodPut, path, polling("a"))
	expect(t, "after the edit is taken back", n8n.poll(t, `"label":"a"`, "3"), "2")

	unpublish := func() {
		belay.API(http.MethodPost, path+"/deactivate", "")
		n8n.sweep(t, belay)
	}
	unpublish()
	belay.API(http.MethodPut, path, polling("c"))
	expect(t, "forwarders kept", n8n.sweep(t, belay), 1)
	belay.API(http.MethodPost, path+"/activate", "")
	expect(t, "after an edit while unpublished", n8n.poll(t, `"label":"c"`, "4"), "3")

	unpublish()
	n8n.with(func() {
		n8n.workflows = append(n8n.workflows, item.NewObject(2).SetText("id", id).Set("staticData", cursorAt("original")))
	})
	belay.API(http.MethodPost, path+"/activate", "")
	expect(t, "after the original has run", n8n.poll(t, `"label":"c"`, "5"), "original")
	belay.API(http.MethodPut, path, polling("d"))
	expect(t, "beside an original that has not", n8n.poll(t, `"label":"d"`, "6"), "5")

	belay.API(http.MethodDelete, path, "")
	testbed.Eventually(t, "only the original to be left", func() bool { return n8n.sweep(t, belay) == 1 })
}

func TestANewAPIKeyLosesNeitherTheCursorNorAnEventUnderWay(t *testing.T) {
	t.Parallel()
	n8n, folder := newStandIn(t), t.TempDir()
	serve := func(key string) testbed.Served {
		return testbed.Serve(t, func(o *server.Options) { o.N8N.URL, o.N8N.APIKey, o.DataDir = n8n.url, key, folder })
	}
	belay := serve("old")
	id := belay.Deploy(polling("a"))
	n8n.poll(t, `"id":"1"`, "1")
	var ingress, oldToken string
	n8n.with(func() {
		ingress, oldToken = regexp.MustCompile(`/webhook/belay-forwarded/\w+`).FindString(item.JSON(n8n.workflows[0])), n8n.token
	})
	belay.Server.Close()

	belay = serve("new")
	expect(t, "the cursor", n8n.poll(t, `"id":"2"`, "2"), "1")
	deliver := func(token string) int {
		return belay.Send(http.MethodPost, ingress, `{"items":[{"json":{}}]}`, "Belay-Token", token).Status
	}
	expect(t, "the old token, with nothing under way", deliver(oldToken), http.StatusForbidden)
	n8n.with(func() {
		n8n.executions = append(n8n.executions, item.AsObject(parse(`{"id":"1","workflowId":"1","status":"running"}`)))
	})
	expect(t, "another token", deliver(strings.Repeat("0", len(oldToken))), http.StatusForbidden)
	expect(t, "the old forwarder's event", deliver(oldToken), http.StatusOK)
	expect(t, "executions", len(belay.Ended(id, 1)), 1)
}
