package api_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator/api"
)

// answeringWith is an export that answers a word at the webhook of its name, with further keys given as JSON.
func answeringWith(name, word, further string) string {
	export := sketch.Series(sketch.Webhook(name, "lastNode"), sketch.Code("Say", "return [{ word: '"+word+"' }];")).JSON()
	return strings.Replace(export, `"name":"Sketch"`, `"name":"`+name+`"`+further, 1)
}

func namesIn(list item.Value) string {
	var names []string
	for _, row := range item.AsArray(list) {
		names = append(names, item.Text(item.At(row, "name")))
	}
	return strings.Join(names, " ")
}

func (b *bed) listed(path string) string { return namesIn(b.ok(http.MethodGet, path, "").Get("data")) }

func TestNoRouteIgnoresAParameter(t *testing.T) {
	b := newBed(t)
	for _, route := range api.Routes() {
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(route), " /")
		refusal := b.checked(method, path+"?dryrun=true", "", http.StatusBadRequest).Text("message")
		equal(t, route+": "+refusal, strings.Contains(refusal, `"dryrun" is not a query parameter`), true)
	}
	id := b.ok(http.MethodPost, "workflows", answeringWith("a", "a", "")).Text("id")
	for _, c := range [][4]string{
		{"GET", "workflows?projectId=p", "", "no projects"},
		{"GET", "workflows?tags=", "", "tags is empty"},
		{"GET", "workflows?tags=a&tags=b", "", "more than once"},
		{"GET", "workflows?name=a;tags=b", "", "the query"},
		{"GET", "workflows?offset=-1", "", "offset must be"},
		{"GET", "executions?workflowId=", "", "workflowId is empty"},
		{"GET", "executions?startedBefore=0001-01-01T00:00:00Z", "", "must be a time"},
		{"POST", "executions/stop", `{"status":["waiting"],"workflowId":""}`, "workflowId is empty"},
		{"POST", "executions/stop", `{"status":["waiting"],"startedBefore":"0001-01-01T00:00:00Z"}`, "startedBefore is empty"},
		{"POST", "dead-letters/replay", `{"ids":null}`, "ids is empty"},
		{"POST", "dead-letters/undo", `{"WorkflowID":null}`, "WorkflowID is empty"},
		{"POST", "dead-letters/discard", `{"code":"http_503","until":null}`, "until is empty"},
		{"POST", "dead-letters/1/settle", `{"done":true,"keys":[]}`, "keys is empty"},
		{"POST", "workflows/" + id + "/publish", `{"versionId":""}`, "versionId is empty"},
		{"GET", "executions?offset=100", "", "which takes workflowId"},
		{"GET", "variables?state=full", "", "state can only"},
		{"PUT", "workflows/" + id + "?publishIfActive=no", answeringWith("a", "a", ""), "true or false"},
		{"POST", "workflows", answeringWith("a", "a", `,"projectId":"p"`), "no projects"},
		{"POST", "workflows/" + id + "/publish", `{"version":"1"}`, "version"},
		{"POST", "workflows/" + id + "/rollback", `{"versionId":"1"}`, "takes no body"},
		{"DELETE", "workflows/" + id, `{"dryRun":true}`, "takes no body"},
		{"PUT", "workflows/" + id + "/tags", "", "must be a list"},
		{"PUT", "workflows/" + id + "/transfer", `{"destinationProjectId":"p"}`, "no projects"},
		{"GET", "workflows/" + id + "/test-runs", "", "no evaluations"},
		{"PATCH", "credentials/c", `{"isPartial":true}`, "isPartial"},
		{"POST", "credentials", `{"name":"c","type":"httpBearerAuth","data":{},"isResolvable":true}`, "isResolvable"},
		{"POST", "variables", `{"key":"k","value":"v","projectId":"p"}`, "no projects"},
		{"POST", "variables", `{"key":"k"}`, "needs a value"},
	} {
		reply := b.Ask(c[0], c[1], c[2])
		if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Text, c[3]) {
			t.Errorf("%s %s: got %d %s, want a 400 that says %q", c[0], c[1], reply.Status, reply.Text, c[3])
		}
	}
	equal(t, "what is left", b.listed("workflows?cursor=&name="), "a")
}

func TestADraftStaysADraft(t *testing.T) {
	b := newBed(t)
	path := "workflows/" + b.ok(http.MethodPost, "workflows", answeringWith("a", "first", `,"pinData":{"In":[{"json":{}}]}`)).Text("id")
	first := b.ok(http.MethodPost, path+"/publish", `{"name":"One","description":"The first."}`).Text("versionId")
	draft := b.ok(http.MethodPut, path+"?publishIfActive=false", answeringWith("a", "second", ""))
	equal(t, "the published version", draft.Text("activeVersionId"), first)
	equal(t, "the pinned data", item.JSON(draft.Get("pinData")), `{"In":[{"json":{}}]}`)
	equal(t, "the answer", b.Send(http.MethodPost, "/webhook/a", "{}").Text, `{"word":"first"}`)
	equal(t, "pinData is there", b.ok(http.MethodGet, path+"?excludePinnedData=true", "").Has("pinData"), false)

	equal(t, "the history", b.listed(path+"/history"), " One")
	version := b.ok(http.MethodGet, path+"/"+first, "")
	equal(t, "the description", version.Text("description"), "The first.")
	equal(t, "it has an author", version.Text("authors") != "", true)

	b.ok(http.MethodPut, path+"?publishIfActive=true", answeringWith("a", "third", ""))
	equal(t, "the answer", b.Send(http.MethodPost, "/webhook/a", "{}").Text, `{"word":"third"}`)
}

func TestRedactedDataIsLeftOut(t *testing.T) {
	b := newBed(t)
	id := b.Deploy(answeringWith("a", "private", ""))
	b.Send(http.MethodPost, "/webhook/a", "{}")
	for _, path := range []string{"executions", "executions/" + b.Ended(id, 1)[0].Text("id")} {
		for redact, shown := range map[string]bool{"true": false, "false": true} {
			answer := b.ok(http.MethodGet, path+"?includeData=true&ignoreDataSizeLimit=true&redactExecutionData="+redact, "")
			equal(t, path+" shows the item", strings.Contains(item.JSON(answer), "private"), shown)
		}
	}
}

func TestOffsetAndState(t *testing.T) {
	b := newBed(t)
	b.ok(http.MethodPost, "workflows/apply", `{"workflows":[`+answeringWith("a", "", `,"id":"1"`)+","+answeringWith("b", "", `,"id":"2"`)+","+answeringWith("c", "", `,"id":"3"`)+"]}")
	page := b.ok(http.MethodGet, "workflows?offset=1&limit=1", "")
	equal(t, "the second", namesIn(page.Get("data")), "b")
	equal(t, "the third", b.listed("workflows?offset=1&cursor="+page.Text("nextCursor")), "c")
	equal(t, "past the end", b.listed("workflows?offset=3"), "")

	b.ok(http.MethodPost, "variables", `{"key":"set","value":"v"}`)
	b.ok(http.MethodPost, "variables", `{"key":"unset","value":""}`)
	empty := b.List("variables?state=empty")
	equal(t, "the empty variables", len(empty) == 1 && empty[0].Text("key") == "unset", true)
}

func TestTags(t *testing.T) {
	b := newBed(t)
	a := b.ok(http.MethodPost, "workflows", answeringWith("a", "", `,"tags":[{"id":"theirs","name":"old"},{"name":"billing"}]`))
	equal(t, "the export's tags", namesIn(a.Get("tags")), "billing old")
	other := b.Deploy(answeringWith("b", "", ""))
	live := b.API(http.MethodPost, "tags", `{"name":"live"}`).Text("id")
	billing := item.Text(item.At(item.AsArray(a.Get("tags"))[0], "id"))
	b.checked(http.MethodPost, "tags", `{"name":"live"}`, http.StatusConflict)
	b.checked(http.MethodPost, "tags", `{"name":" "}`, http.StatusBadRequest)
	b.checked(http.MethodPut, "tags/"+live, `{"name":"old"}`, http.StatusConflict)
	b.checked(http.MethodPut, "workflows/"+other+"/tags", `[{"id":"none"}]`, http.StatusNotFound)
	both := `[{"id":"` + live + `"},{"id":"` + billing + `"}]`
	b.ok(http.MethodPut, "workflows/"+other+"/tags", both)
	for filter, want := range map[string]string{"old": "a", "billing,%20live": "b", "old,live": "", "none": "", "OLD": ""} {
		equal(t, "tagged "+filter, b.listed("workflows?tags="+filter), want)
	}

	b.Send(http.MethodPost, "/webhook/b", "{}")
	execution := "executions/" + b.Ended(other, 1)[0].Text("id")
	b.ok(http.MethodPut, execution+"/tags", both)
	b.ok(http.MethodPut, "tags/"+live, `{"name":"production"}`)
	b.ok(http.MethodDelete, "tags/"+billing, "")
	equal(t, "the tags", b.listed("tags"), "old production")
	equal(t, "the tag", b.ok(http.MethodGet, "tags/"+live, "").Text("name"), "production")
	for _, path := range []string{execution, "workflows/" + other} {
		b.ok(http.MethodGet, path+"/tags", "")
		equal(t, "the tags of "+path, namesIn(b.Ask(http.MethodGet, path+"/tags", "").JSON()), "production")
	}

	b.ok(http.MethodDelete, execution, "")
	b.Send(http.MethodPost, "/webhook/b", "{}")
	later := b.Ended(other, 1)[0].Text("id")
	b.ok(http.MethodPut, "executions/"+later+"/tags", `[{"id":"`+live+`"}]`)
	equal(t, "the executions with tags", b.Server.Catalog.TaggedExecutions(10), []string{later})
}

func TestApplyKeepsTagsInStepWithTheExport(t *testing.T) {
	b := newBed(t)
	for _, c := range [][2]string{{`,"tags":[{"name":"x"},{"name":"y"}]`, "x y"}, {"", "x y"}, {`,"tags":["y"]`, "y"}, {`,"tags":[]`, ""}} {
		b.ok(http.MethodPost, "workflows/apply", `{"workflows":[`+answeringWith("a", "", `,"id":"a"`+c[0])+"]}")
		equal(t, "the tags after "+c[0], namesIn(b.ok(http.MethodGet, "workflows/a", "").Get("tags")), c[1])
	}
}

func TestAnArchivedWorkflowDoesNotRun(t *testing.T) {
	b := newBed(t)
	child := b.Deploy(sketch.Series(sketch.Called()).JSON())
	b.Deploy(sketch.Series(sketch.Webhook("parent", "lastNode"), sketch.Call("Call", child, "once")).JSON())
	export := answeringWith("a", "", "")
	id := b.Deploy(export)
	for _, archived := range []string{id, id, child} {
		equal(t, "isArchived", b.ok(http.MethodPost, "workflows/"+archived+"/archive", "").Get("isArchived"), item.Value(item.Bool(true)))
	}
	equal(t, "its webhook", b.Send(http.MethodPost, "/webhook/a", "{}").Status, http.StatusNotFound)
	equal(t, "its caller", b.Send(http.MethodPost, "/webhook/parent", "{}").Status, http.StatusInternalServerError)
	b.checked(http.MethodPost, "workflows/"+id+"/publish", "", http.StatusBadRequest)
	b.checked(http.MethodPost, "workflows/"+id+"/rollback", "", http.StatusBadRequest)
	b.checked(http.MethodPut, "workflows/"+id, export, http.StatusBadRequest)
	b.checked(http.MethodPost, "workflows/apply", `{"workflows":[`+answeringWith("a", "", `,"id":"`+id+`"`)+"]}", http.StatusBadRequest)

	b.ok(http.MethodPost, "workflows/"+id+"/unarchive", "")
	b.checked(http.MethodPost, "workflows/"+id+"/unarchive", "", http.StatusBadRequest)
	b.ok(http.MethodPost, "workflows/"+id+"/publish", "")
}
