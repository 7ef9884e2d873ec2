package api_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

const (
	get    = http.MethodGet
	post   = http.MethodPost
	put    = http.MethodPut
	remove = http.MethodDelete
)

func TestRefusalsAreJSONWithN8nsStatuses(t *testing.T) {
	b := newBed(t)
	unknown := b.ok(post, "workflows", rows(sketch.New("X", "noSuchNode", 1, `{}`)).JSON()).Text("id")
	idle := b.ok(post, "workflows", sketch.Series(sketch.NoOp("Alone")).JSON()).Text("id")
	b.Deploy(rows().JSON())
	rival := b.ok(post, "workflows", rows().JSON()).Text("id")
	for _, test := range []struct {
		method, path, body string
		status             int
	}{
		{get, "nothing", "", 404}, {http.MethodPatch, "workflows", "", 405}, {get, "workflows/none", "", 404}, {put, "workflows/none", rows().JSON(), 404},
		{get, "workflows?active=maybe", "", 400}, {get, "workflows?cursor=x", "", 400}, {get, "workflows?limit=-1", "", 400},
		{post, "workflows", "{", 400}, {post, "workflows", `{"name":"x"}`, 400}, {put, "workflows/" + idle, `{"nodes":[],"connections":{}}`, 400},
		{post, "workflows", strings.Repeat(" ", 16<<20+1), 413},
		{post, "workflows/" + unknown + "/activate", "", 400}, {post, "workflows/" + idle + "/activate", "", 400}, {post, "workflows/" + rival + "/activate", "", 409},
		{post, "workflows/" + rival + "/activate", `{"versionId":"none"}`, 404}, {post, "workflows/" + rival + "/rollback", "", 409},
		{get, "workflows/" + rival + "/versions/none", "", 404},
		{get, "executions/abc", "", 400}, {get, "executions/7", "", 404}, {remove, "executions/7", "", 404}, {get, "executions?status=odd", "", 400},
		{get, "executions?startedAfter=yesterday", "", 400}, {post, "executions/7/stop", "", 404}, {post, "executions/7/retry", "", 404},
		{post, "executions/7/retry", `{"input":[]}`, 400}, {post, "executions/7/retry", `{"dryrun ":true}`, 400}, {post, "executions/7/retry?dryRun=true", "", 400},
		{post, "executions/stop", `{}`, 400}, {post, "executions/stop", `{"status":["success"]}`, 400},
		{post, "dead-letters/7/replay", "", 404}, {post, "dead-letters/7/settle", `{}`, 400}, {post, "dead-letters/replay", `{"ids":["7"]}`, 404},
		{post, "dead-letters/replay", `{"rate":"fast"}`, 400},
		{post, "credentials", `{"name":"x","type":"odd","data":{}}`, 400}, {post, "credentials", `{"name":"x","type":"httpBasicAuth"}`, 400},
		{post, "credentials", `{"name":"x","type":"httpBasicAuth","data":{"odd":1}}`, 400}, {post, "variables", `{"key":"a b","value":""}`, 400},
	} {
		b.checked(test.method, test.path, test.body, test.status)
	}
}

func TestAWorkflowsLife(t *testing.T) {
	b := newBed(t)
	answering := func(text string) string {
		return sketch.Series(sketch.Webhook("hi", "lastNode"), sketch.Code("Say", `return [{text: "`+text+`"}]`)).JSON()
	}
	said := func() string { return item.AsObject(b.Send(post, "/webhook/hi", "{}").JSON()).Text("text") }

	created := b.ok(post, "workflows", `{"id":"theirs","active":true,"meta":{},"tags":[{"name":"x"}],`+answering("one")[1:])
	path, first := "workflows/"+created.Text("id"), created.Text("versionId")
	equal(t, "the new workflow", []any{len(created.Text("id")), created.Text("active"), created.Get("activeVersionId")}, []any{16, "false", item.Null{}})
	equal(t, "the published version", b.ok(post, path+"/activate", "").Text("activeVersionId"), first)
	equal(t, "the version counter", b.ok(put, path, answering("two")).Text("versionCounter"), "2")
	equal(t, "after an update", said(), "two")
	b.ok(post, path+"/rollback", "")
	equal(t, "after a rollback", said(), "one")
	versions := all(b.api.Versions(t.Context(), created.Text("id")))
	equal(t, "which version is published", []bool{versions[0].Active, versions[1].Active}, []bool{false, true})
	equal(t, "the first version", strings.Contains(item.JSON(b.ok(get, path+"/versions/"+first, "")), "one"), true)

	must(b.api.Apply(t.Context(), client.ApplyRequest{Workflows: []json.RawMessage{[]byte(`{"name":"Other","nodes":[],"connections":{}}`)}}))
	for query, want := range map[string]int{"limit=1": 2, "active=true": 1, "active=false": 1, "name=ketc": 1, "name=none": 0} {
		equal(t, query, len(b.List("workflows?"+query)), want)
	}
	b.ok(get, "workflows", "")
	b.ok(post, path+"/deactivate", "")
	equal(t, "the webhook when unpublished", b.Send(post, "/webhook/hi", "{}").Status, http.StatusNotFound)
	b.ok(post, path+"/unpublish", "")
	for _, request := range [][3]string{{get, "/history"}, {get, "/" + first}, {put, "/tags", "[]"}, {get, "/tags"}, {post, "/archive"}, {post, "/unarchive"}} {
		b.ok(request[0], path+request[1], request[2])
	}
	b.ok(post, path+"/publish", `{"versionId":"`+first+`"}`)
	equal(t, "the latest version", b.ok(get, path, "").Text("versionId"), versions[0].VersionID)
	equal(t, "as it was", b.ok(remove, path, "").Text("active"), "true")
	b.checked(remove, path, "", http.StatusNotFound)
	b.covers("/workflows")
}

func TestAnExecutionsLife(t *testing.T) {
	b := newBed(t)
	id := b.Deploy(rows(b.post("Charge", "/charge"), sketch.Wait("Pause", 3600)).JSON())
	b.fail(map[string]int{"/charge 1": hang, "/charge 5": hangUp})
	b.start(1)
	testbed.Eventually(t, "the charge", func() bool { return len(b.calls()) == 1 })
	running := "executions/" + b.executions(id, client.Running, 1)[0].ID.String()
	for n := 2; n <= 4; n++ {
		b.start(n)
	}
	waiting := b.executions(id, client.Waiting, 3)
	equal(t, "the list without the running one", len(b.List("executions?limit=2&workflowId="+id)), 3)
	equal(t, "a status that Belay never gives", len(b.List("executions?status=crashed")), 0)
	b.checked(remove, running, "", http.StatusBadRequest)
	b.checked(post, running+"/retry", "", http.StatusConflict)
	b.ok(put, running+"/tags", "[]")
	b.ok(get, running+"/tags", "")

	stopped := "executions/" + waiting[0].ID.String()
	equal(t, "a stopped execution", b.ok(post, stopped+"/stop", "").Text("status"), "canceled")
	b.checked(post, stopped+"/stop", "", http.StatusConflict)
	equal(t, "a retry that waits long", b.ok(post, stopped+"/retry", "").Text("status"), "waiting")
	equal(t, "the deleted id", b.ok(remove, "executions/"+waiting[1].ID.String(), "").Get("id"), item.Value(item.Number(waiting[1].ID)))
	b.checked(get, "executions/"+waiting[1].ID.String(), "", http.StatusNotFound)
	equal(t, "stopped in bulk", b.ok(post, "executions/stop", `{"status":["queued","running"],"workflowId":"all"}`).Text("stopped"), "1")
	equal(t, "only that one has a letter", b.letters(1)[0].ID.String(), b.ok(get, running, "").Text("id"))

	b.start(5)
	letter := "dead-letters/" + b.letters(2)[0].ID.String()
	b.ok(get, letter, "")
	b.ok(get, "dead-letters/groups", "")
	b.ok(post, letter+"/settle", `{"done":false}`)
	b.ok(post, letter+"/replay", `{"dryRun":true}`)
	b.ok(post, "dead-letters/replay", `{"dryRun":true}`)
	b.checked(post, letter+"/undo", `{"dryRun":true}`, http.StatusConflict) // no rule covers its write
	b.ok(remove, letter, "")
	equal(t, "discarded", b.ok(post, "dead-letters/discard", `{"all":true}`).Text("discarded"), "1")
	b.resumeAWait()
	b.undoAWrite()
	equal(t, "erased", b.ok(post, "executions/erase", `{"where":"order=1"}`).Text("executions"), "0")
	b.covers("/executions", "/dead-letters")

	must(b.api.DeleteWorkflow(t.Context(), id))
	equal(t, "the executions left", len(b.List("executions?workflowId="+id)), 0)
}

func TestExecutionDataTellsWhatHappenedAndKeepsSecrets(t *testing.T) {
	b := newBed(t)
	const secret, token = "the-stored-secret", "the-callers-token"
	key := b.ok(post, "credentials", `{"name":"Key","type":"httpQueryAuth","data":{"name":"key","value":"`+secret+`"}}`).Text("id")
	charge := sketch.New("Charge", "httpRequest", 4.2, `{"method":"POST","url":"=`+b.upstream.URL+`/charge?n={{ $json.n }}",
		"authentication":"genericCredentialType","genericAuthType":"httpQueryAuth"}`).With(`{"credentials":{"httpQueryAuth":{"id":"` + key + `"}}}`)
	file := sketch.Code("File", `console.log("filing"); $execution.customData.set("order", "7");
		return [{json: {}, binary: {note: {data: "aGk=", mimeType: "text/plain"}}, pairedItem: [{item: 0}, {item: 1}]}]`)
	b.Deploy(rows(charge.Retrying(2, 10).ErrorOutput(), file, sketch.Fail("Halt", "enough")).JSON())
	b.fail(map[string]int{"/charge 1": 503})
	b.Send(post, "/webhook/rows", rowsBody(1, 2, 3), "Authorization", "Bearer "+token)
	id := b.letters(1)[0].ID

	e := must(b.api.Execution(t.Context(), id))
	runs := e.Data.ResultData.RunData
	equal(t, "a source", *runs["File"][0].Source[0], client.Source{PreviousNode: "Charge"})
	equal(t, "a pairing", runs["Charge"][0].Data.Main[0][1].PairedItem, client.Pairings{{Item: 2}})
	filed := runs["File"][0].Data.Main[0][0]
	equal(t, "several parents", filed.PairedItem, client.Pairings{{Item: 0}, {Item: 1}})
	equal(t, "the file", item.Text(item.At(must(item.Parse(string(filed.Binary))), "note", "data")), "aGk=")
	equal(t, "the logs", runs["File"][0].Logs, []string{"filing"})
	equal(t, "the custom data", string(e.CustomData), `{"order":"7"}`)
	handled := e.HandledFailures[0]
	equal(t, "the handled failure", []any{handled.Node, handled.Items, handled.Tries, handled.Cause.Code}, []any{"Charge", 1, 2, "http_503"})
	equal(t, "the failed run", []any{runs["Halt"][0].ExecutionStatus, runs["Halt"][0].Data}, []any{client.Failed, (*client.Outputs)(nil)})

	whole := b.ok(get, "executions/"+id.String()+"?includeData=true", "")
	equal(t, "the nodes' order", item.AsObject(item.At(whole, "data", "resultData", "runData")).Keys(), []string{"In", "Rows", "Charge", "File", "Halt"})
	shown := item.JSON(whole) + item.JSON(b.ok(get, "dead-letters/"+id.String(), "")) + item.JSON(b.ok(get, "credentials/"+key, ""))
	equal(t, "secrets shown", []bool{strings.Contains(shown, secret), strings.Contains(shown, token)}, []bool{false, false})
	equal(t, "the upstream got the secret", b.upstream.Calls()[0].Query("key"), secret)
}

func TestCredentialsAndVariablesReachWorkflows(t *testing.T) {
	b := newBed(t)
	imported := must(b.api.Import(t.Context(), client.ImportRequest{Credentials: []client.NewCredential{
		{ID: "theirs", Name: "Key", Type: "httpQueryAuth", Data: []byte(`{"name":"key","value":"first"}`)},
	}}))
	equal(t, "the imported id", imported.Changes[0].ID, "theirs")
	variable := "variables/" + b.ok(post, "variables", `{"key":"region","value":"north"}`).Text("id")
	b.checked(post, "variables", `{"key":"region","value":"twice"}`, http.StatusConflict)
	b.Deploy(sketch.Series(sketch.Webhook("go", "lastNode"), sketch.New("Get", "httpRequest", 4.2, `{"url":"=`+b.upstream.URL+`/?n={{ $vars.region }}",
		"authentication":"genericCredentialType","genericAuthType":"httpQueryAuth"}`).With(`{"credentials":{"httpQueryAuth":{"id":"theirs"}}}`)).JSON())
	sent := func() []string {
		b.Send(post, "/webhook/go", "{}")
		calls := b.upstream.Calls()
		return []string{calls[len(calls)-1].Query("key"), calls[len(calls)-1].Query("n")}
	}
	equal(t, "at first", sent(), []string{"first", "north"})
	b.ok(http.MethodPatch, "credentials/theirs", `{"data":{"value":"second"},"isPartialData":true}`)
	b.ok(put, variable, `{"key":"region","value":"south"}`)
	equal(t, "sealed again", must(b.api.RotateKey(t.Context())).Credentials, 1)
	equal(t, "after the changes", sent(), []string{"second", "south"})

	equal(t, "the schema", item.AsObject(b.ok(get, "credentials/schema/httpBasicAuth", "").Get("properties")).Has("password"), true)
	b.ok(get, "credentials/"+b.ok(post, "credentials", `{"name":"Other","type":"httpBasicAuth","data":{}}`).Text("id"), "")
	must(b.api.DeleteCredential(t.Context(), "theirs"))
	b.ok(remove, variable, "")
	equal(t, "what is left", []int{len(all(b.api.Credentials(t.Context()))), len(item.AsArray(b.ok(get, "variables", "").Get("data")))}, []int{1, 0})
	b.covers("/credentials", "/variables")
}

// resumeAWait has an execution of a workflow of its own go on from a Wait node.
func (b *bed) resumeAWait() {
	id := b.Deploy(sketch.Series(sketch.Webhook("approve", "onReceived"), sketch.New("Approval", "wait", 1.1, `{"resume":"webhook"}`)).JSON())
	execution := b.Send(http.MethodPost, "/webhook/approve", "{}").Header.Get(client.ExecutionHeader)
	testbed.Eventually(b.t, "the wait", func() bool { return len(b.List("executions?status=waiting&workflowId="+id)) == 1 })
	b.checked(http.MethodPost, "executions/"+execution+"/resume", `{"query":[]}`, http.StatusBadRequest)
	ended := b.ok(http.MethodPost, "executions/"+execution+"/resume", `{"node":"Approval","query":{"ok":"yes"},"body":[1],"reason":"by phone"}`)
	equal(b.t, "the answer", item.JSON(ended), `{"id":"`+execution+`","node":"Approval","pending":false}`)
}

// undoAWrite takes back a write under a rule that came after the failure.
func (b *bed) undoAWrite() {
	order := sketch.Series(sketch.Webhook("book", "onReceived"), b.post("Book", "/book"), sketch.Fail("Fail", "no"))
	id := b.Deploy(order.Branch("", 0, b.post("Cancel", "/cancel")).JSON())
	b.Send(http.MethodPost, "/webhook/book", "{}")
	letter := "dead-letters/" + b.letters(1)[0].ID.String()
	b.ok(http.MethodPut, "policies", `{"source":"rules: [{name: cancel, match: {node: Book}, undo: Cancel}]"}`)
	equal(b.t, "the letters to undo", b.ok(http.MethodPost, "dead-letters/undo", `{"workflowId":"`+id+`","dryRun":true}`).Text("ready"), "1")
	equal(b.t, "the undos", len(item.AsArray(b.ok(http.MethodPost, letter+"/undo", `{"wait":true}`).Get("undos"))), 1)
	equal(b.t, "the calls that took it back", len(b.keys("/cancel ")), 1)
}
