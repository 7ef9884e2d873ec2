//go:build n8n

package delegation

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes"
)

// desk is someone who edits in n8n and runs Belay's commands.
type desk struct {
	t *testing.T
	peer
	belay testbed.Served
	// editor makes the calls to n8n that Belay itself never does.
	editor *client.Client
}

func newDesk(t *testing.T) desk {
	p := newPeer(t)
	belay := p.serve(t, reachable)
	t.Setenv("BELAY_URL", belay.URL)
	t.Setenv("BELAY_API_KEY", testbed.Key)
	t.Setenv("BELAY_N8N_URL", p.URL)
	t.Setenv("BELAY_N8N_API_KEY", p.key)
	return desk{t, p, belay, must(client.New(p.URL, p.key))}
}

// run checks a command's exit code, and returns its result and its notes.
func (d desk) run(code int, args ...string) (stdout, stderr string) {
	d.t.Helper()
	var out, notes bytes.Buffer
	command := cli.Belay(nodes.All())
	command.SetArgs(args)
	command.SetOut(&out)
	command.SetErr(&notes)
	if got := cli.Main(command); got != code {
		d.t.Fatalf("%q: exit %d, want %d:\n%s%s", args, got, code, &out, &notes)
	}
	return out.String(), notes.String()
}

// says is run, and checks that the command printed some texts.
func (d desk) says(code int, command string, texts ...string) {
	d.t.Helper()
	stdout, stderr := d.run(code, strings.Fields(command)...)
	for _, text := range texts {
		if !strings.Contains(stdout+stderr, text) {
			d.t.Errorf("%s: %q is missing from:\n%s%s", command, text, stdout, stderr)
		}
	}
}

func (d desk) save(id string, w *sketch.Workflow) {
	must(client.Call[struct{}](d.t.Context(), d.editor, http.MethodPut, "/workflows/"+id, must(item.Parse(w.JSON()))))
}

// tag gives a workflow a new tag, and returns its name.
func (d desk) tag(id string) string {
	name := rand.Text()[:20]
	tag := must(client.Call[client.Tag](d.t.Context(), d.editor, http.MethodPost, "/tags", map[string]string{"name": name}))
	d.t.Cleanup(func() {
		_, _ = client.Call[struct{}](context.Background(), d.editor, http.MethodDelete, "/tags/"+tag.ID, nil)
	})
	must(client.Call[[]client.Tag](d.t.Context(), d.editor, http.MethodPut, "/workflows/"+id+"/tags", []map[string]string{{"id": tag.ID}}))
	return name
}

func TestSyncBringsEditsFromTheEditor(t *testing.T) {
	d := newDesk(t)
	trigger, address := hook()
	saying := func(word string) *sketch.Workflow {
		return sketch.Series(trigger, sketch.Code("Say", `return [{word: '`+word+`'}]`))
	}
	answers := func(word string) bool {
		return strings.Contains(d.belay.Send(http.MethodPost, address, "{}").Text, word)
	}
	id, _ := d.deploy(t, saying("one").JSON())
	sync := "sync --tag " + d.tag(id)

	d.says(1, sync, "held", "migrate --switch")
	d.says(0, "migrate --switch "+id, "switched")
	d.says(0, "migrate --apply "+id, "kept")
	d.says(0, sync, "unchanged")
	d.save(id, saying("two"))
	d.says(1, "migrate --apply "+id, "outdated")
	if d.says(0, sync, "published", `node "Say": changed jsCode`); !answers("two") {
		t.Error("the edit does not run")
	}
	must(d.Activate(t.Context(), id))
	d.says(0, sync, "unchanged", "Warning", "both run")
	must(d.Deactivate(t.Context(), id))

	command := cli.Belay(nodes.All())
	command.SetArgs(strings.Fields(sync + " --every 100ms"))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- command.ExecuteContext(ctx) }()
	for _, word := range []string{"three", "four"} {
		d.save(id, saying(word))
		testbed.Eventually(t, "the edit to run", func() bool { return answers(word) })
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestForwardingStaysOnThroughASync(t *testing.T) {
	d, events := newDesk(t), make(chan string, 1)
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			w.(http.Flusher).Flush()
			select {
			case event := <-events:
				fmt.Fprintf(w, "data: %s\n\n", event)
			case <-r.Context().Done():
				return
			}
		}
	}))
	defer source.Close()
	defer source.CloseClientConnections()
	ending := func(last string) *sketch.Workflow {
		return sketch.Series(sketch.New("Events", "sseTrigger", 1, `{"url":"`+source.URL+`"}`), sketch.NoOp(last))
	}
	id, _ := d.deploy(t, ending("Before").JSON())
	d.says(0, "migrate --switch "+id, "switched")
	d.save(id, ending("After"))
	d.says(0, "sync "+id, "published")
	events <- `{"n":1}`
	if last := item.Text(item.At(d.belay.Ended(id, 1)[0], "data", "resultData", "lastNodeExecuted")); last != "After" {
		t.Errorf("the event ended at %q", last)
	}
}

func TestASwitchLeavesActiveWhatAToolInN8nCalls(t *testing.T) {
	d, upstream := newDesk(t), testbed.NewUpstream(t)
	own, _ := hook()
	lookup := sketch.Series(own, sketch.Code("Answer", `return [{stock: 'plenty'}]`)).Branch("", 0, sketch.Called()).Wire("Called", 0, "Answer", 0)
	shared, _ := d.deploy(t, lookup.JSON())

	const script = `[{"call":[["Stock",{"input":"x"}]]},{"report":["tool"]}]`
	access := d.credential(t, "openAiApi", `{"apiKey":"none","url":"`+upstream.URL+standin.ModelPath(script)+`"}`)
	trigger, address := hook()
	w := sketch.Series(trigger, ai("Agent", "agent", 2.2, `{"promptType":"define","text":"go"}`))
	w.Attach(ai("Model", "lmChatOpenAi", 1, `{"model":"m"}`).With(access), "ai_languageModel", "Agent")
	w.Attach(ai("Stock", "toolWorkflow", 2.2, `{"description":"d","workflowId":{"__rl":true,"mode":"id","value":"`+shared+`"}}`), "ai_tool", "Agent")
	caller, _ := d.deploy(t, w.JSON())

	d.says(1, "migrate --switch --n8n-credentials "+shared+" "+caller, "switched", `not switched: node "Stock"`)
	if got := d.belay.Send(http.MethodPost, address, "{}").Text; !strings.Contains(got, "plenty") {
		t.Errorf("the agent answered %s", got)
	}
	d.says(1, "migrate --switch "+shared, `not switched: node "Stock"`)
	if !must(d.Workflow(t.Context(), shared)).Active || must(d.Workflow(t.Context(), caller)).Active {
		t.Error("the wrong one is active in n8n")
	}
}

func TestDebugLeavesACopyThatN8nWillNotActivate(t *testing.T) {
	d, upstream := newDesk(t), testbed.NewUpstream(t)
	d.belay.API(http.MethodPost, "credentials", `{"name":"Only in Belay","type":"httpHeaderAuth","data":{"name":"X-Key","value":"secret-of-credential"}}`)
	trigger, address := hook()
	charge := sketch.New("Charge", "httpRequest", 4.2, `{"method":"POST","url":"`+upstream.URL+`/echo","authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"}`).
		With(`{"credentials":{"httpHeaderAuth":{"name":"Only in Belay"}},"unknownToN8n":1}`)
	id := d.belay.Deploy(sketch.Series(trigger, sketch.Rows(), charge, sketch.Fail("Ship", "no")).Branch("", 0, sketch.New("Nightly", "scheduleTrigger", 1.2, `{}`)).JSON())
	d.belay.Send(http.MethodPost, address, rows, "Authorization", "Bearer secret-of-caller")

	link, _ := d.run(0, "executions", "debug", d.belay.Ended(id, 1)[0].Text("id"))
	copied := must(d.Workflow(t.Context(), path.Base(strings.TrimSpace(link))))
	t.Cleanup(func() { _ = d.DeleteWorkflow(context.Background(), copied.ID) })
	pins := item.AsObject(copied.Source.Get("pinData"))
	if link != d.URL+"/workflow/"+copied.ID+"\n" || strings.Join(pins.Keys(), " ") != "In Rows Charge" || strings.Contains(item.JSON(copied.Source), "secret-of") {
		t.Errorf("%s is %s", link, item.JSON(copied.Source))
	}
	if _, err := d.Activate(t.Context(), copied.ID); copied.Active || err == nil {
		t.Error("the copy is active, or can be activated")
	}
}

func TestAReplayAfterASyncOffersToSkipFirst(t *testing.T) {
	d, upstream := newDesk(t), testbed.NewUpstream(t)
	trigger, address := hook()
	posting := func(to string) *sketch.Workflow {
		return sketch.Series(trigger, sketch.Rows(), sketch.Request("Charge", "POST", upstream.URL+to))
	}
	id, _ := d.deploy(t, posting("/{{ $json.path }}").JSON())
	d.says(0, "migrate --switch "+id, "switched")
	d.belay.Send(http.MethodPost, address, `{"rows":[{"path":"echo"},{"path":"status/404"}]}`)
	retry := "executions retry --published " + d.belay.Ended(id, 1)[0].Text("id")
	d.save(id, posting("/echo?fixed"))
	d.says(0, "sync "+id, "published")
	d.says(1, retry, "add --skip-changed")
	if d.says(0, retry+" --skip-changed", "success"); len(upstream.Calls()) != 3 {
		t.Errorf("%d calls were made", len(upstream.Calls()))
	}
}

func TestTheSurveyNamesWhatWouldBreak(t *testing.T) {
	d, upstream := newDesk(t), testbed.NewUpstream(t)
	token := d.credential(t, "oAuth2Api", `{"grantType":"authorizationCode","authUrl":"`+upstream.URL+`","accessTokenUrl":"`+upstream.URL+`","clientId":"c","clientSecret":"s"}`)
	get := sketch.New("Get", "httpRequest", 4.2, `{"url":"`+upstream.URL+`","authentication":"genericCredentialType","genericAuthType":"oAuth2Api"}`).With(token)
	post := sketch.New("Post", "slack", 2.2, `{"select":"channel","channelId":{"__rl":true,"mode":"id","value":"C1"},"text":"={{ '<!here>' }}"}`)
	stays, _ := hook()
	d.deploy(t, sketch.Series(stays, get).JSON())

	trigger, _ := hook()
	export := item.AsObject(must(item.Parse(sketch.Series(trigger, get, sketch.Code("Seen", `return [$getWorkflowStaticData('global')]`), post).JSON())))
	export.Set("staticData", must(item.Parse(`{"global":{"seen":"`+strings.Repeat("x", 1<<20)+`"}}`)))
	id := must(d.CreateWorkflow(t.Context(), export)).ID
	t.Cleanup(func() { _ = d.DeleteWorkflow(context.Background(), id) })
	d.says(0, "migrate "+id, "which Belay lacks", "and so would n8n", "stops pinging", "past Belay's limit")
}

func TestVerifyIsInconclusiveWhenItComparedNothing(t *testing.T) {
	d, upstream := newDesk(t), testbed.NewUpstream(t)
	trigger, address := hook()
	id, _ := d.deploy(t, sketch.Series(trigger, sketch.Request("Get", "GET", upstream.URL+"/echo")).JSON())
	testbed.Client{T: t, URL: d.URL}.Send(http.MethodPost, address, "{}")
	testbed.Eventually(t, "n8n's record", func() bool {
		for _, err := range d.Executions(t.Context(), id, "success") {
			return err == nil
		}
		return false
	})
	d.says(1, "verify "+id, "inconclusive")
}

func TestN8nsAddressIsCalledThat(t *testing.T) {
	d := newDesk(t)
	t.Setenv("BELAY_API_KEY", d.key)
	d.says(1, "workflows list --url "+d.URL, "is n8n, not Belay")
	d.says(1, "serve --data "+t.TempDir()+" --listen "+strings.TrimPrefix(d.URL, "http://"), "n8n is listening")
}
