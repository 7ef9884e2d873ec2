//go:build n8n

package delegation

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// services stands in for a feed, a GraphQL API that echoes, and a chat model that calls its tool once.
func services(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/feed/{name}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		if name == "bob" && r.URL.Query().Has("flaky") {
			http.Error(w, "no such feed", http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/rss+xml")
		fmt.Fprintf(w, `<rss version="2.0"><channel><title>t</title><item><title>%s one</title></item><item><title>%[1]s two</title></item></channel></rss>`, name)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"data":{"got":%s,"key":%q}}`, must(io.ReadAll(r.Body)), r.Header.Get("X-Key"))
	})
	mux.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		request := must(item.Parse(string(must(io.ReadAll(r.Body)))))
		messages := item.AsArray(item.At(request, "messages"))
		latest := item.AsObject(messages[len(messages)-1])
		reply := `{"role":"assistant","content":` + quote(item.AsObject(request).Text("model")+" says "+latest.Text("content")) + `}`
		if item.AsObject(request).Text("model") == "classifier" {
			first := strings.Contains(latest.Text("content"), "ann")
			reply = `{"role":"assistant","content":` + quote(fmt.Sprintf(`{"first":%t,"other":%t}`, first, !first)) + `}`
		} else if latest.Text("role") != "tool" {
			arguments := quote(`{"input":` + quote(latest.Text("content")) + `}`)
			reply = `{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"Shout","arguments":` + arguments + `}}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"1","object":"chat.completion","model":"m","choices":[{"index":0,"finish_reason":"stop","message":%s}]}`, reply)
	})
	s := httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s.URL
}

func redis(t *testing.T) (port string) {
	servers := &fleet.Fleet{Dir: t.TempDir()}
	t.Cleanup(servers.Close)
	process := must(servers.Redis("redis"))
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	return fleet.Port(process.Address)
}

func graphQL(api, query string) sketch.Node {
	return sketch.New("Node", "graphql", 1.1, `{"endpoint":"`+api+`/echo","query":`+quote(query)+`}`)
}

func ai(name, kind string, version float64, parameters string) sketch.Node {
	return sketch.New(name, "", version, parameters).With(`{"type":"@n8n/n8n-nodes-langchain.` + kind + `"}`)
}

// The last row looks like an expression, and must stay text.
const rows = `{"shop":"north","rows":[{"name":"ann","n":1},{"name":"bob","n":2},{"name":"cy","n":3,"note":"={{ 6 * 7 }} {{ $env }}"}]}`

func TestSameItemsAsN8nAlone(t *testing.T) {
	peer, api := newPeer(t), services(t)
	belay := peer.serve(t)
	redisAccess := peer.credential(t, "redis", `{"host":"127.0.0.1","port":`+redis(t)+`}`)
	modelAccess := peer.credential(t, "openAiApi", `{"apiKey":"none","url":"`+api+`/v1"}`)
	headerAccess := peer.credential(t, "httpHeaderAuth", `{"name":"X-Key","value":"held by n8n"}`)

	// traced shows each item with the row that it descends from.
	traced := sketch.Code("Traced", `return $input.all().map((it, i) => ({json: {item: it.json, row: $('Rows').itemMatching(i).json.name}}))`)
	reversed := sketch.New("Reversed", "sort", 1, `{"sortFieldsUi":{"sortField":[{"fieldName":"n","order":"descending"}]}}`)
	flakyFeed := sketch.New("Node", "rssFeedRead", 1.2, `{"url":"=`+api+`/feed/{{ $json.name }}?flaky"}`)
	chain := func(nodes ...sketch.Node) func(*sketch.Workflow) {
		return func(w *sketch.Workflow) { w.Branch("Rows", 0, nodes...) }
	}
	sql := func(query string, second sketch.Node) func(*sketch.Workflow) {
		return func(w *sketch.Workflow) {
			w.Branch("Rows", 0, sketch.New("Node", "merge", 3.2, `{"mode":"combineBySql","query":`+quote(query)+`}`))
			w.Branch("Rows", 0, second).Wire(second.Name(), 0, "Node", 1)
		}
	}
	codeTool := ai("Shout", "toolCode", 1.2, `{"description":"Shouts","jsCode":"return query.toUpperCase() + ' at ' + $('In').first().json.body.shop + $('Rows').item.json.n"}`)
	appTool := sketch.New("Shout", "graphqlTool", 1.1, `{"endpoint":"`+api+`/echo","query":"={{ $fromAI('input').toUpperCase() }} {{ $json.name }} {{ $('Rows').item.json.n }}"}`)
	agent := func(version float64, tool sketch.Node) func(*sketch.Workflow) {
		return func(w *sketch.Workflow) {
			w.Branch("Rows", 0, reversed, ai("Node", "agent", version, `{"promptType":"define","text":"=greet {{ $json.name }} {{ $json.note }}"}`), traced)
			w.Attach(ai("Model", "lmChatOpenAi", 1, `{"model":"={{ $('In').first().json.body.shop }}-{{ $json.name }}-{{ $('Rows').item.json.n }}"}`).With(modelAccess), "ai_languageModel", "Node")
			w.Attach(tool, "ai_tool", "Node")
		}
	}

	for _, c := range []struct {
		name string
		add  func(*sketch.Workflow)
		// holds is a text that the answer must have, lest two failures pass for the same.
		holds string
	}{
		{"RSS Read", chain(sketch.New("Node", "rssFeedRead", 1.2, `{"url":"=`+api+`/feed/{{ $json.name }}"}`), traced), "cy two"},
		{"GraphQL", chain(graphQL(api, `={{ $json.note }} {{ $('Rows').item.json.note }}`), traced), "6 * 7"},
		{"reads of other nodes", chain(reversed, graphQL(api, `={{ JSON.stringify([
			$('Rows').item.json.name.replace(/'/g, ''), $node["Rows"].json.n, $('Rows').first().json, $('Rows').last().json["name"],
			[...$('Rows').all()].map(row => row.json.n), $('Rows').itemMatching(0).json.n, $items("Rows").length, $input.all().length,
			$input.first().json.n, $itemIndex, $runIndex, $prevNode.name, $workflow.name, $('Rows').params.fieldToSplitOut,
			$('Rows').all()[$itemIndex].json.n, $('Rows').item.json.nothing?.a.trim() ?? 'none',
			"$('Rows').item", $('Rows').item.json.nothing, $('Traced').isExecuted ? $('Traced').item.json : 'not yet',
			`+"`it's ${$('In').item.json.body.shop}`"+`]) }} {{ $('Rows').item.json.nothing.a || 'not reached' }}`), traced), "it's north"},
		{"Redis", chain(
			sketch.New("Store", "redis", 1, `{"operation":"set","key":"={{ $json.name }}","value":"={{ $json.n }} {{ $json.note }}","keyType":"string"}`).With(redisAccess),
			sketch.New("Node", "redis", 1, `{"operation":"get","key":"={{ $('Rows').item.json.name }}"}`).With(redisAccess), traced), "3 ={{ 6"},
		{"Merge in SQL mode", sql("SELECT a.name, b.name AS following FROM input1 a JOIN input2 b ON a.n + 1 = b.n", reversed), `"following":"cy"`},
		{"Merge in SQL mode with an empty input", sql("SELECT SUM(n) AS n FROM input1", sketch.Code("Nothing", "return []")), `"n":6`},
		{"AI Agent 2 with a code tool", agent(2.2, codeTool), "GREET ANN"},
		{"AI Agent 2 with an app tool", agent(2.2, appTool), "GREET ANN"},
		{"AI Agent 3 with a code tool", agent(3, codeTool), "GREET ANN"},
		{"AI Agent 3 with an app tool", agent(3, appTool), "GREET ANN"},
		{"AI Agent 3 with a code tool that fails", agent(3, ai("Shout", "toolCode", 1.2, `{"description":"Shouts","jsCode":"throw new Error('hoarse')"}`)), "hoarse"},
		{"AI Agent 3 with an app tool that fails", agent(3.1, sketch.New("Shout", "rssFeedReadTool", 1.2, `{"url":"`+api+`/feed/bob?flaky"}`)), "status code 500"},
		{"one of three fails to the error output", func(w *sketch.Workflow) {
			w.Branch("Rows", 0, flakyFeed.ErrorOutput(), sketch.New("Both", "merge", 3, `{}`), traced).Wire("Node", 1, "Both", 1)
		}, `"name":"bob","n":2,"error"`},
		{"one of three fails and continues", chain(flakyFeed.With(`{"onError":"continueRegularOutput"}`), traced), `{"item":{"error"`},
		{"one of a batch fails and continues", chain(flakyFeed.With(`{"onError":"continueRegularOutput","notes":"belay: batch"}`), traced), `{"item":{"error"`},
		{"files both ways", chain(
			sketch.New("File", "convertToFile", 1.1, `{"operation":"toText","sourceProperty":"name","options":{"fileName":"name.txt"}}`),
			sketch.New("Node", "compression", 1.1, `{"operation":"compress","outputFormat":"zip","fileName":"names.zip"}`),
			sketch.New("Unzip", "compression", 1.1, `{}`),
			sketch.Code("Shown", `const shown = [];
				for (const [i, {binary}] of $input.all().entries()) {
					const {mimeType, fileName, fileSize} = $('Node').itemMatching(i).binary.data;
					shown.push({json: {mimeType, fileName, fileSize, name: binary.file_0.fileName, text: String(await this.helpers.getBinaryDataBuffer(i, 'file_0'))}});
				}
				return shown`)), `"text":"bob"`},
		{"several outputs", func(w *sketch.Workflow) {
			categories := `{"inputText":"={{ $json.name }}","categories":{"categories":[{"category":"first"},{"category":"other"}]}}`
			w.Branch("Rows", 0, ai("Node", "textClassifier", 1, categories)).Branch("Node", 1, traced)
			w.Attach(ai("Model", "lmChatOpenAi", 1, `{"model":"classifier"}`).With(modelAccess), "ai_languageModel", "Node")
		}, `"row":"bob"`},
		{"a credential that only n8n holds", chain(sketch.New("Node", "httpRequest", 4.2, `{"method":"POST","url":"`+api+`/echo","sendBody":true,
			"specifyBody":"json","jsonBody":"={{ $json }}","authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"}`).With(headerAccess), traced), "held by n8n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			trigger, path := hook()
			w := sketch.Series(trigger, sketch.Rows())
			c.add(w)
			peer.deploy(t, w.JSON())
			want := testbed.Client{T: t, URL: peer.URL}.Send(http.MethodPost, path, rows)
			if !strings.Contains(want.Text, c.holds) {
				t.Fatalf("n8n's own answer lacks %s: %s", c.holds, want.Text)
			}
			id := belay.With(t).Deploy(w.JSON())
			if got := belay.With(t).Send(http.MethodPost, path, rows); got.Text != want.Text {
				t.Errorf("Belay gave %s\nn8n gave   %s\n%s", got.Text, want.Text, belay.With(t).Ended(id, 1)[0].Text("message"))
			}
		})
	}
}

func TestFailuresKeepTheirCause(t *testing.T) {
	peer, api := newPeer(t), services(t)
	belay := peer.serve(t)
	badSQL := sketch.New("Node", "merge", 3.2, `{"mode":"combineBySql","query":"SELEKT"}`)
	for name, c := range map[string]struct {
		node         sketch.Node
		status, want string
	}{
		"the node's":         {sketch.New("Node", "rssFeedRead", 1.2, `{"url":"`+api+`/feed/bob?flaky"}`), "error", "500"},
		"an expression's":    {graphQL(api, `={{ $('Nowhere').item.json }}`), "error", `no node named \"Nowhere\"`},
		"one that n8n hides": {badSQL.With(`{"onError":"continueRegularOutput"}`), "success", `{"error":"Issue while executing query"}`},
	} {
		t.Run(name, func(t *testing.T) {
			belay := belay.With(t)
			trigger, path := hook()
			id := belay.Deploy(sketch.Series(trigger, sketch.Rows(), c.node).JSON())
			belay.Send(http.MethodPost, path, rows)
			ended := belay.Ended(id, 1)[0]
			run := item.JSON(item.At(ended, "data", "resultData", "runData", "Node"))
			if ended.Text("status") != c.status || !strings.Contains(run, c.want) || ended.Text("inDoubt") != "0" {
				t.Errorf("ended as %s with %s in doubt: %s", ended.Text("status"), ended.Text("inDoubt"), run)
			}
		})
	}
}
