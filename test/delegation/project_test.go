//go:build n8n

package delegation

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n"
)

// ask calls n8n's public API, and fails the test at a refusal.
func (p peer) ask(t *testing.T, method, path, body string) item.Value {
	t.Helper()
	reply := testbed.Client{T: t, URL: p.URL + "/api/v1"}.Send(method, path, body, "X-N8N-API-KEY", p.key)
	if reply.Status >= http.StatusBadRequest {
		t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Text)
	}
	return reply.JSON()
}

// otherProject returns the project of a user whom it adds for the test. That needs no licence, as a team's project does.
func (p peer) otherProject(t *testing.T) string {
	invited := item.At(item.AsArray(p.ask(t, http.MethodPost, "/users", `[{"email":"`+strings.ToLower(rand.Text())+`@example.com"}]`))[0], "user")
	t.Cleanup(func() { p.ask(t, http.MethodDelete, "/users/"+item.Text(item.At(invited, "id")), "") })
	token := must(url.Parse(item.Text(item.At(invited, "inviteAcceptUrl")))).Query().Get("token")
	editor := testbed.Client{T: t, URL: p.URL + "/rest"}
	accepted := editor.Send(http.MethodPost, "/invitations/accept", `{"token":"`+token+`","firstName":"Belay","lastName":"Test","password":"a1`+rand.Text()+`"}`)
	session, _, _ := strings.Cut(accepted.Header.Get("Set-Cookie"), ";")
	return item.Text(item.At(editor.Send(http.MethodGet, "/projects/personal", "", "Cookie", session).JSON(), "data", "id"))
}

func TestAHelperReachesItsProjectsDataTable(t *testing.T) {
	project, d := newPeer(t).otherProject(t), newDesk(t)
	peer, belay := d.peer, d.belay
	table := peer.ask(t, http.MethodPost, "/data-tables", `{"name":"orders","projectId":"`+project+`","columns":[{"name":"name","type":"string"}]}`)
	insert := sketch.New("Node", "dataTable", 1.1, `{"dataTableId":{"__rl":true,"mode":"id","value":`+item.JSON(item.At(table, "id"))+`},
		"columns":{"mappingMode":"defineBelow","value":{"name":"={{ $json.name }}"}}}`)
	trigger, path := hook()
	export := item.AsObject(must(item.Parse(sketch.Series(trigger, sketch.Rows(), insert).JSON())))
	original := must(peer.CreateWorkflow(t.Context(), n8n.InProject(export, project)))
	t.Cleanup(func() { _ = peer.DeleteWorkflow(context.Background(), original.ID) })
	expect(t, "the original's project", original.ProjectID(), project)

	d.run(0, "migrate", "--apply", original.ID)
	belay.API(http.MethodPost, "workflows/"+original.ID+"/activate", "")
	if answer := belay.Send(http.MethodPost, path, rows); !strings.Contains(answer.Text, `"name":"cy"`) {
		t.Errorf("got %s: %s", answer.Text, belay.Ended(original.ID, 1)[0].Text("message"))
	}
}
