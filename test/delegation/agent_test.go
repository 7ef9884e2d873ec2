//go:build n8n

package delegation

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/n8n/verify"
	"github.com/belay-engine/belay/pkg/nodes"
)

// searchServices stands in for SearXNG, an MCP server, and a model that embeds every text alike and has one answer.
func searchServices(t *testing.T) string {
	mux := http.NewServeMux()
	answer := func(path string, body func(*http.Request) string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, body(r))
		})
	}
	answer("/search", func(r *http.Request) string {
		return `{"results":[{"title":` + quote("on "+r.FormValue("q")) + `,"url":"/page","content":"c"}],"answers":[],"infoboxes":[],"suggestions":[]}`
	})
	answer("/v1/embeddings", func(*http.Request) string {
		return `{"data":[{"index":0,"embedding":"` + base64.StdEncoding.EncodeToString([]byte{0, 0, 0x80, 0x3f}) + `"}]}`
	})
	answer("/v1/chat/completions", func(r *http.Request) string {
		content := quote(fmt.Sprint("has the document: ", strings.Contains(string(must(io.ReadAll(r.Body))), "ninety days")))
		return `{"id":"1","object":"chat.completion","model":"m","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":` + content + `}}]}`
	})
	type text struct {
		Input string `json:"input"`
	}
	tools := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
	sdk.AddTool(tools, &sdk.Tool{Name: "it_"}, func(_ context.Context, _ *sdk.CallToolRequest, given text) (*sdk.CallToolResult, text, error) {
		return nil, text{"found " + given.Input}, nil
	})
	mux.Handle("/mcp", sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, nil))
	mux.Handle("/sse", sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return tools }, nil))
	s := httptest.NewServer(mux)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s.URL
}

// fillStore puts one document into a vector store in n8n's memory, and returns the parameter that names the store.
func (p peer) fillStore(t *testing.T, embeddings sketch.Node) string {
	key := `"memoryKey":{"__rl":true,"mode":"id","value":"` + rand.Text() + `"}`
	trigger, path := hook()
	w := sketch.Series(trigger, ai("Store", "vectorStoreInMemory", 1.3, `{"mode":"insert",`+key+`}`)).Attach(embeddings, "ai_embedding", "Store")
	w.Attach(ai("Text", "documentDefaultDataLoader", 1.1, `{"jsonMode":"expressionData","jsonData":"Returns take ninety days."}`), "ai_document", "Store")
	p.deploy(t, w.JSON())
	testbed.Client{T: t, URL: p.URL}.Send(http.MethodPost, path, `{}`)
	return key
}

func TestANativeAgentWithADelegatedToolGivesN8nsItems(t *testing.T) {
	peer, api, search, upstream := newPeer(t), services(t), searchServices(t), testbed.NewUpstream(t)
	belay := peer.serve(t)
	script := `[{"call":[["Look_up_it_",{"input":"={{ 6 * 7 }} \"a\""}]]},{"report":["tool"]}]`
	modelOf := func(script string) sketch.Node {
		address := quote(upstream.URL + standin.ModelPath(script))
		access, name := peer.credential(t, "openAiApi", `{"apiKey":"key-of-n8n","url":`+address+`}`), rand.Text()
		belay.API(http.MethodPost, "credentials", `{"name":"`+name+`","type":"openAiApi","data":{"apiKey":"key-of-belay","url":`+address+`}}`)
		return ai("Model", "lmChatOpenAi", 1.2, `{"model":{"__rl":true,"mode":"id","value":"m"}}`).With(strings.Replace(access, "Belay test openAiApi", name, 1))
	}
	model, searchModel := modelOf(script), modelOf(strings.Replace(script, "Look_up_it_", "searxng-search", 1))
	searchAccess := peer.credential(t, "openAiApi", `{"apiKey":"none","url":"`+search+`/v1"}`)
	headerAccess := peer.credential(t, "httpHeaderAuth", `{"name":"X-Key","value":"held by n8n"}`)
	embeddings := ai("Vectors", "embeddingsOpenAi", 1.2, `{}`).With(searchAccess)
	store := peer.fillStore(t, embeddings)

	const name = "Look up (it)"
	const keyed = `"authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"`
	for _, c := range []struct {
		name     string
		versions []float64
		model    sketch.Node
		tool     sketch.Node
		more     func(*sketch.Workflow)
		// holds is a text that the answer must have, lest two failures pass for the same.
		holds string
	}{
		{"an app's tool", []float64{2.2, 3.1}, model, sketch.New(name, "graphqlTool", 1.1, `{"endpoint":"`+api+`/echo","query":`+
			quote(`={{ /*n8n-auto-generated-fromAI-override*/ $fromAI('input', `+"`A (text)`"+`, 'string').toUpperCase() }} {{ $fromAI("n", "", "number", 5) + 1 }} {{ $('In').first().json.body.shop }}`)+`}`),
			nil, "6 north"},
		{"an app's tool that reads its item", []float64{3.1}, model,
			sketch.New(name, "rssFeedReadTool", 1.2, `{"url":"=`+api+`/feed/{{ $json.name }}{{ $json.n }}{{ $fromAI('input').length }}"}`), nil, "cy316 two"},
		{"a credential that only n8n holds", []float64{3.1}, model,
			sketch.New(name, "httpRequestTool", 4.2, `{"method":"POST","url":"`+api+`/echo","sendBody":true,`+keyed+`,
				"bodyParameters":{"parameters":[{"name":"said","value":"={{ $fromAI('input') }}"}]}}`).With(headerAccess), nil, "held by n8n"},
		{"the older HTTP Request Tool", []float64{2.2}, model, ai(name, "toolHttpRequest", 1.1, `{"method":"POST","url":"`+api+`/echo","sendBody":true,`+keyed+`,
			"parametersBody":{"values":[{"name":"shop","valueProvider":"fieldValue","value":"={{ $('In').first().json.body.shop }}"}]}}`).With(headerAccess), nil, "held by n8n"},
		{"SearXNG", []float64{2.2, 3.1}, searchModel,
			ai(name, "toolSearXng", 1, `{}`).With(peer.credential(t, "searXngApi", `{"apiUrl":"`+search+`"}`)), nil, "on ={{ 6"},
		{"MCP, which is native", []float64{2.2, 3.1}, model, ai("Look up", "mcpClientTool", 1.2, `{"endpointUrl":"`+search+`/mcp"}`), nil, "found ={{"},
		{"MCP over SSE", []float64{2.2}, model, ai("Look up", "mcpClientTool", 1, `{"sseEndpoint":"`+search+`/sse"}`), nil, "found ={{"},
		{"a vector store", []float64{2.2, 3.1}, model, ai(name, "vectorStoreInMemory", 1.3, `{"mode":"retrieve-as-tool","toolDescription":"Finds.",`+store+`}`),
			func(w *sketch.Workflow) { w.Attach(embeddings, "ai_embedding", name) }, "ninety days"},
		{"answers from a vector store", []float64{3.1}, model, ai(name, "toolVectorStore", 1.1, `{"description":"returns"}`), func(w *sketch.Workflow) {
			w.Attach(ai("Store", "vectorStoreInMemory", 1.3, `{`+store+`}`), "ai_vectorStore", name).Attach(embeddings, "ai_embedding", "Store")
			w.Attach(ai("Reader", "lmChatOpenAi", 1, `{"model":"m"}`).With(searchAccess), "ai_languageModel", name)
		}, "has the document: true"},
	} {
		for _, version := range c.versions {
			t.Run(fmt.Sprint(c.name, " under ", version), func(t *testing.T) {
				trigger, path := hook()
				w := sketch.Series(trigger, sketch.Rows(), ai("Agent", "agent", version, `{"promptType":"define","text":"=greet {{ $json.name }}"}`))
				w.Attach(c.model, "ai_languageModel", "Agent").Attach(c.tool, "ai_tool", "Agent")
				if c.more != nil {
					c.more(w)
				}
				peer.deploy(t, w.JSON())
				want := testbed.Client{T: t, URL: peer.URL}.Send(http.MethodPost, path, rows)
				if !strings.Contains(want.Text, c.holds) {
					t.Fatalf("n8n's own answer lacks %s: %s", c.holds, want.Text)
				}
				belay, before := belay.With(t), len(upstream.Calls())
				id := belay.Deploy(w.JSON())
				if got := belay.Send(http.MethodPost, path, rows); got.Text != want.Text {
					t.Errorf("Belay gave %s\nn8n gave   %s\n%s", got.Text, want.Text, belay.Ended(id, 1)[0].Text("message"))
				}
				for _, turn := range upstream.Calls()[before:] {
					if item.At(turn.Request, "headers", "authorization") != item.String("Bearer key-of-belay") {
						t.Fatal("n8n asked the model, so the agent was not native")
					}
				}
			})
		}
	}
}

func TestVerifyTakesAnAgentFromTheRecord(t *testing.T) {
	peer, api := newPeer(t), services(t)
	trigger, path := hook()
	w := sketch.Series(trigger, sketch.Rows(), ai("Agent", "agent", 3.1, `{"promptType":"define","text":"={{ $json.name }}"}`), sketch.NoOp("After"))
	w.Attach(ai("Model", "lmChatOpenAi", 1, `{"model":"m"}`).With(peer.credential(t, "openAiApi", `{"apiKey":"none","url":"`+api+`/v1"}`)), "ai_languageModel", "Agent")
	w.Attach(ai("Shout", "toolCode", 1.2, `{"jsCode":"return query.toUpperCase()"}`), "ai_tool", "Agent")
	id, _ := peer.deploy(t, w.JSON())
	testbed.Client{T: t, URL: peer.URL}.Send(http.MethodPost, path, rows)
	var report verify.Report
	testbed.Eventually(t, "n8n's record", func() bool {
		for row, err := range peer.Executions(t.Context(), id, "success") {
			past := must(peer.Execution(t.Context(), must(row, err).ID))
			report = must(verify.New(nodes.All(), time.UTC, policy.DefaultLimits()).Verify(t.Context(), past))
		}
		return report.Verdict != ""
	})
	if report.Verdict != verify.Same || report.Compared != 2 || report.StoodIn != 2 {
		t.Errorf("got %+v with %+v", report, report.Difference)
	}
}

func TestAWholeAgentIsReplayedUnaskedOnlyIfNoToolHasRun(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	const calls, fails = `{"call":[["Charge",{}]]}`, `{"say":"done","fail":[400,1]}`
	for _, version := range []float64{2.2, 3.1} {
		for script, want := range map[string]string{"[" + fails + "]": `"status":"success"`, "[" + calls + "," + fails + "]": "needs confirmation"} {
			belay, upstream := belay.With(t), testbed.NewUpstream(t)
			access := peer.credential(t, "openAiApi", `{"apiKey":"none","url":"`+upstream.URL+standin.ModelPath(script)+`"}`)
			trigger, path := hook()
			w := sketch.Series(trigger, ai("Agent", "agent", version, `{"promptType":"define","text":"go"}`))
			w.Attach(ai("Model", "lmChatOpenAi", 1, `{"model":"m"}`).With(access), "ai_languageModel", "Agent")
			id := belay.Deploy(w.Attach(sketch.New("Charge", "httpRequestTool", 4.2, `{"method":"POST","url":"`+upstream.URL+`/echo"}`), "ai_tool", "Agent").JSON())
			belay.Send(http.MethodPost, path, `{}`)
			if replay := belay.Ask(http.MethodPost, "executions/"+belay.Ended(id, 1)[0].Text("id")+"/retry", ""); !strings.Contains(replay.Text, want) {
				t.Errorf("version %v with %s: the replay gave %s", version, script, replay.Text)
			}
		}
	}
}
