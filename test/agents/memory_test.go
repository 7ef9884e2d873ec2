package agents

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli/manual"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
)

// chatRoom is `serve` with a model that answers with all that the user has said.
type chatRoom struct {
	*testing.T
	testbed.Served
	operator *client.Client
	upstream testbed.Upstream
}

func newChatRoom(t *testing.T) *chatRoom {
	t.Parallel()
	r := &chatRoom{T: t, upstream: testbed.NewUpstream(t)}
	r.open(t.TempDir())
	r.API(http.MethodPost, "credentials", recitingModel(r.upstream))
	return r
}

func recitingModel(upstream testbed.Upstream) string {
	return fmt.Sprintf(`{"name":"model","type":"openAiApi","data":{"apiKey":"made-up-key","url":%q}}`, upstream.URL+standin.ModelPath(`[{"report":["user"]}]`))
}

func (r *chatRoom) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *chatRoom) open(dir string) {
	var err error
	r.Served = testbed.Serve(r.T, func(o *server.Options) { o.DataDir = dir })
	r.operator, err = client.New(r.URL, testbed.Key)
	r.check(err)
}

func remembering(trigger sketch.Node, memoryName string, after ...sketch.Node) *sketch.Workflow {
	agent := sketch.AI("Agent", "agent", 2.2, `{"promptType":"define","text":"={{ $json.body.say }}"}`)
	model := sketch.AI("Model", "lmChatOpenAi", 1.2, `{"model":{"value":"stand-in"}}`).With(`{"credentials":{"openAiApi":{"name":"model"}}}`)
	memory := sketch.AI(memoryName, "memoryBufferWindow", 1.3, `{"sessionIdType":"customKey","sessionKey":"={{ $json.body.who }}"}`)
	return sketch.Series(append([]sketch.Node{trigger, agent}, after...)...).Attach(model, "ai_languageModel", "Agent").Attach(memory, "ai_memory", "Agent")
}

func (r *chatRoom) deploy(path string, after ...sketch.Node) string {
	return r.Deploy(remembering(sketch.Webhook(path, "lastNode"), "Memory", after...).JSON())
}

func (r *chatRoom) say(path, who, text string) string {
	return item.Text(item.At(r.Send(http.MethodPost, "/webhook/"+path, fmt.Sprintf(`{"who":%q,"say":%q}`, who, text)).JSON(), "output"))
}

// hears says the last of some texts, and wants the model to be shown them all.
func (r *chatRoom) hears(path, who string, texts ...string) {
	r.Helper()
	if got, want := r.say(path, who, texts[len(texts)-1]), strings.Join(texts, " | "); got != want {
		r.Errorf("the model heard %q, want %q", got, want)
	}
}

func TestSimpleMemoryLastsUntilItsWorkflowIsDeleted(t *testing.T) {
	r := newChatRoom(t)
	id := r.deploy("chat")
	r.deploy("other")
	r.hears("chat", "ada", "one")
	r.hears("chat", "bob", "his own")
	r.hears("other", "ada", "elsewhere")

	edited := remembering(sketch.Webhook("chat", "lastNode"), "Renamed").JSON()
	r.API(http.MethodPut, "workflows/"+id, edited)
	r.API(http.MethodPost, "workflows/"+id+"/activate", "")
	r.hears("chat", "ada", "one", "edited")

	r.Server.Close()
	r.open(r.Server.DataDir)
	r.hears("chat", "ada", "one", "edited", "restarted")

	reader, err := r.operator.Backup(t.Context())
	r.check(err)
	backup, err := io.ReadAll(reader)
	r.check(cmp.Or(err, reader.Close()))
	options := server.Options{Settings: settings.Defaults(), Nodes: nodes.All(), DataDir: t.TempDir(), Schedules: true}
	options.EncryptionKey = testbed.Key
	_, err = server.Restore(t.Context(), options, bytes.NewReader(backup))
	r.check(err)
	r.open(options.DataDir)
	_, err = r.operator.Resume(t.Context(), client.PauseWorkflow, "*", "")
	r.check(err)
	r.hears("chat", "ada", "one", "edited", "restarted", "restored")

	r.API(http.MethodDelete, "workflows/"+id, "")
	_, err = r.operator.Deploy(t.Context(), []byte(`{"id":"`+id+`",`+edited[1:]))
	r.check(err)
	r.hears("chat", "ada", "afresh")
	r.hears("other", "ada", "elsewhere", "still")
}

func TestAReplayAddsNothingToSimpleMemory(t *testing.T) {
	r := newChatRoom(t)
	id := r.deploy("chat", sketch.Code("Check", `if ($json.output === 'one' && !$vars.fixed) throw new Error('broken'); return $input.all()`))
	r.say("chat", "ada", "one")
	failed := r.Ended(id, 1)[0].Text("id")
	testbed.Eventually(t, "the dead letter", func() bool { return r.Ask(http.MethodGet, "dead-letters/"+failed, "").Status == http.StatusOK })
	r.API(http.MethodPost, "variables", `{"key":"fixed","value":"yes"}`)
	r.API(http.MethodPost, "dead-letters/"+failed+"/replay", "{}")
	if status := r.Ended(id, 2)[1].Text("status"); status != "success" {
		t.Fatalf("the replay ended in %s", status)
	}
	r.hears("chat", "ada", "one", "two")
}

func TestErasingAnExecutionRemovesItsExchange(t *testing.T) {
	r := newChatRoom(t)
	rules := `rules: [{name: findable, match: {type: webhook}, labels: {said: "{{ $json.body.say }}"}}]`
	_, err := r.operator.SavePolicies(t.Context(), client.PoliciesRequest{Source: &rules})
	r.check(err)
	id := r.deploy("chat")
	r.hears("chat", "ada", "one")
	r.hears("chat", "ada", "one", "private")
	r.hears("chat", "ada", "one", "private", "three")
	r.Ended(id, 3)
	_, err = r.operator.Erase(t.Context(), client.EraseRequest{Where: "said=private"})
	r.check(err)
	r.hears("chat", "ada", "one", "three", "four")
}

func TestARunHasSimpleMemoryAndADryRunAddsNothing(t *testing.T) {
	t.Parallel()
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "file.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for dryRun, want := range map[bool]string{false: "one | two", true: "two"} {
		var progress bytes.Buffer
		output, err := manual.Run(t.Context(), manual.Request{
			Workflow: file(remembering(sketch.New("Start", "manualTrigger", 1, `{}`), "Memory").JSON()), Credentials: file(recitingModel(testbed.NewUpstream(t))),
			Input:  file(`[{"body":{"who":"ada","say":"one"}},{"body":{"who":"ada","say":"two"}}]`),
			DryRun: dryRun, Listen: "127.0.0.1:0", Settings: settings.Defaults(), Nodes: nodes.All(), Progress: &progress,
		})
		items, _ := item.Parse(string(output))
		if err != nil || item.JSON(items) != `[{"output":"one"},{"output":"`+want+`"}]` {
			t.Errorf("dry run %t: got %s, %v\n%s", dryRun, output, err, &progress)
		}
	}
}
