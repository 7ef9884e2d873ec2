package agents

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/server"
)

// toolTrial is an agent with one tool node, whose model makes some calls and answers with their results.
type toolTrial struct {
	testbed.Served
	upstream testbed.Upstream
	// lastStep adds to the script's second step.
	lastStep string
}

func newToolTrial(t *testing.T, options ...func(*server.Options)) *toolTrial {
	t.Parallel()
	return &toolTrial{Served: testbed.Serve(t, options...), upstream: testbed.NewUpstream(t)}
}

// hold gives Belay a credential, and returns a node's setting for it.
func (b *toolTrial) hold(credentialType, data string) string {
	b.API(http.MethodPost, "credentials", `{"name":"Key","type":"`+credentialType+`","data":`+data+`}`)
	return `{"credentials":{"` + credentialType + `":{"name":"Key"}}}`
}

func (b *toolTrial) run(version float64, tool sketch.Node, calls string) *item.Object {
	script := `[{"call":[` + calls + `]},{"report":["tool"]` + b.lastStep + `}]`
	access := b.hold("openAiApi", `{"apiKey":"made-up-key","url":"`+b.upstream.URL+standin.ModelPath(script)+`"}`)
	w := sketch.Series(sketch.Webhook("in", "onReceived"), sketch.AI("Agent", "agent", version, `{"promptType":"define","text":"go"}`))
	w.Attach(sketch.AI("Model", "lmChatOpenAi", 1.2, `{"model":{"value":"m"}}`).With(access), "ai_languageModel", "Agent").Attach(tool, "ai_tool", "Agent")
	id := b.Deploy(w.JSON())
	b.Send(http.MethodPost, "/webhook/in", `{}`)
	return b.Ended(id, 1)[0]
}

// told is what the model got from its tools, or else how the execution failed.
func told(ended *item.Object) string {
	if ended.Text("status") != "success" {
		return fmt.Sprintf("%s, %s in doubt: %s", ended.Text("code"), ended.Text("inDoubt"), ended.Text("message"))
	}
	run := item.AsArray(item.At(ended, "data", "resultData", "runData", "Agent"))[0]
	return item.Text(item.At(item.AsArray(item.AsArray(item.At(run, "data", "main"))[0])[0], "json", "output"))
}

func (b *toolTrial) wants(got, start string) {
	b.T.Helper()
	if !strings.HasPrefix(got, start) {
		b.T.Errorf("got  %s\nwant %s", got, start)
	}
}

// shop is an MCP server that lists two tools a page.
type shop struct {
	url, transport string
	// front, if set, sees each request first with its method, and reports whether it has answered.
	front func(w http.ResponseWriter, r *http.Request, method string) bool

	mu      sync.Mutex
	methods []string
}

func newShop(t *testing.T, transport string) *shop {
	s, tools := &shop{transport: transport}, sdk.NewServer(&sdk.Implementation{Name: "shop"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, hints *sdk.ToolAnnotations, run func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult) {
		described := &sdk.Tool{Name: name, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)}
		tools.AddTool(described, func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return run(ctx, call), nil
		})
	}
	text := func(text string) []sdk.Content { return []sdk.Content{&sdk.TextContent{Text: text}} }
	add("order.charge", nil, func(ctx context.Context, call *sdk.CallToolRequest) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: text(fmt.Sprint("charged ", call.Session.Ping(ctx, nil))), StructuredContent: call.Params.Arguments}
	})
	add("refund", nil, func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: text("no such order"), IsError: true}
	})
	add("catalog", nil, func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: text(strings.Repeat("x", 20_000))}
	})
	hang := func(ctx context.Context, _ *sdk.CallToolRequest) *sdk.CallToolResult {
		select {
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return &sdk.CallToolResult{}
	}
	add("ship", nil, hang)
	add("track", &sdk.ToolAnnotations{ReadOnlyHint: true}, hang)
	var handler http.Handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, nil)
	if transport == "sse" {
		handler = sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return tools }, nil)
	}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message, _ := item.Parse(string(body))
		method := item.AsObject(message).Text("method")
		s.mu.Lock()
		s.methods = append(s.methods, method)
		s.mu.Unlock()
		if r.Body = io.NopCloser(bytes.NewReader(body)); s.front == nil || !s.front(w, r, method) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listening.Close)
	s.url = listening.URL + "/mcp"
	return s
}

func (s *shop) count(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.methods), func(other string) bool { return other != method }))
}

func (s *shop) node(more string) sketch.Node {
	return sketch.AI("Shop", "mcpClientTool", 1.2, `{"endpointUrl":"`+s.url+`","serverTransport":"`+s.transport+`"`+more+`}`)
}

func overBothTransports(t *testing.T, test func(*toolTrial, *shop), options ...func(*server.Options)) {
	for _, transport := range []string{"httpStreamable", "sse"} {
		t.Run(transport, func(t *testing.T) { test(newToolTrial(t, options...), newShop(t, transport)) })
	}
}

const (
	charge  = `["Shop_order_charge",{"z":12345678901234567890,"a":1}]`
	charged = `[{"response":[{"type":"text","text":"charged <nil>"}],"structuredContent":{"z":12345678901234567890,"a":1}}]`
)

func TestMCPResultsAndFailuresGoToTheModel(t *testing.T) {
	overBothTransports(t, func(b *toolTrial, s *shop) {
		s.front = func(_ http.ResponseWriter, r *http.Request, method string) bool {
			if hasKey := r.Header.Get("Idempotency-Key") != ""; hasKey != (method == "tools/call") {
				b.T.Errorf("%q has a key: %t", method, hasKey)
			}
			if method == "tools/call" && r.Header.Get("Mcp-Protocol-Version") == "" {
				b.T.Error("the call names no version of the protocol")
			}
			return false
		}
		b.wants(told(b.run(3.1, s.node(""), charge+`,["Shop_refund",{}]`)), charged+` | [{"error":"no such order"}]`)
	})
}

func TestAnOlderAgentGetsMCPsStructuredContentAlone(t *testing.T) {
	b, s := newToolTrial(t), newShop(t, "sse")
	b.wants(told(b.run(2.2, sketch.AI("Shop", "mcpClientTool", 1, `{"sseEndpoint":"`+s.url+`"}`), charge)), `{"z":12345678901234567890,"a":1}`)
}

func TestTheChoiceOfMCPTools(t *testing.T) {
	for choice, want := range map[string]string{
		``: "Shop_catalog Shop_order_charge Shop_refund Shop_ship Shop_track",
		`,"include":"selected","includeTools":["refund","track"]`:       "Shop_refund Shop_track",
		`,"include":"except","excludeTools":"={{ ['ship', 'track'] }}"`: "Shop_catalog Shop_order_charge Shop_refund",
	} {
		t.Run(want, func(t *testing.T) {
			b := newToolTrial(t)
			b.run(3.1, newShop(t, "httpStreamable").node(choice), `["Shop_refund",{}]`)
			if got := strings.Join(item.AsObject(item.At(b.upstream.Calls()[0].Request, "body", "tools")).Keys(), " "); got != want {
				t.Errorf("the model was offered %s", got)
			}
		})
	}
}

func TestAReplayNeitherListsNorCallsMCPAgain(t *testing.T) {
	overBothTransports(t, func(b *toolTrial, s *shop) {
		b.lastStep = `,"fail":[400,1]`
		failed := b.run(3.1, s.node(""), charge)
		b.API(http.MethodPost, "executions/"+failed.Text("id")+"/retry", "")
		b.wants(told(b.Ended(failed.Text("workflowId"), 2)[1]), charged)
		b.wants(fmt.Sprint(s.count("tools/list"), " pages, ", s.count("tools/call"), " call"), "3 pages, 1 call")
	})
}

func TestAnMCPCallIsSentOnceAndSaysWhatBecameOfIt(t *testing.T) {
	status := func(code int) func(http.ResponseWriter) { return func(w http.ResponseWriter) { w.WriteHeader(code) } }
	for name, c := range map[string]struct {
		answer func(http.ResponseWriter)
		want   string
	}{
		"dropped": {func(http.ResponseWriter) { panic(http.ErrAbortHandler) }, "ECONNRESET, 1 in doubt"},
		"refused": {status(http.StatusForbidden), `[{"error":"403 - `},
		"busy":    {status(http.StatusServiceUnavailable), `[{"error":"503 - `},
		"a stream that ends with no answer": {func(w http.ResponseWriter) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "id: 1\ndata:\n\n")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			overBothTransports(t, func(b *toolTrial, s *shop) {
				s.front = func(w http.ResponseWriter, _ *http.Request, method string) bool {
					if method == "tools/call" {
						c.answer(w)
					}
					return method == "tools/call"
				}
				got := told(b.run(3.1, s.node(`,"options":{"timeout":3000}`), charge))
				if b.wants(got, c.want); c.want == "" && !strings.Contains(got, ", 1 in doubt") || s.count("tools/call") != 1 {
					b.T.Errorf("%d calls ended in %s", s.count("tools/call"), got)
				}
			})
		})
	}
}

func TestAFailedMCPHandshakeLeavesNoDoubt(t *testing.T) {
	overBothTransports(t, func(b *toolTrial, s *shop) {
		s.front = func(_ http.ResponseWriter, _ *http.Request, method string) bool {
			if method == "initialize" && s.count(method) == 2 {
				panic(http.ErrAbortHandler)
			}
			return false
		}
		b.wants(told(b.run(3.1, s.node(""), charge)), `[{"error":"the call to `)
	})
}

func TestAnMCPTimeoutLeavesOnlyAWriteInDoubt(t *testing.T) {
	for tool, want := range map[string]string{"ship": "ETIMEDOUT, 1 in doubt", "track": `[{"error":"timeout of 3000ms`} {
		t.Run(tool, func(t *testing.T) {
			overBothTransports(t, func(b *toolTrial, s *shop) {
				b.wants(told(b.run(3.1, s.node(`,"options":{"timeout":3000}`), `["Shop_`+tool+`",{}]`)), want)
			})
		})
	}
}

func TestMCPKeepsToTheLimitOfAResponse(t *testing.T) {
	overBothTransports(t, func(b *toolTrial, s *shop) {
		b.wants(told(b.run(3.1, s.node(""), `["Shop_catalog",{}]`)), "limit_exceeded, 1 in doubt")
	}, func(o *server.Options) { o.Limits.ResponseBytes = 10_000 })
}

func TestMCPKeepsToTheAllowList(t *testing.T) {
	overBothTransports(t, func(b *toolTrial, s *shop) {
		b.wants(told(b.run(3.1, s.node(""), charge)), "ERR_ADDRESS_FORBIDDEN")
		b.wants(fmt.Sprint(len(s.methods), " requests"), "0 requests")
	}, func(o *server.Options) { o.Limits.Hosts, _ = policy.ParseAllowList("api.example.com") })
}

func TestAnMCPServerCannotSendItsClientElsewhere(t *testing.T) {
	b, s, other := newToolTrial(t), newShop(t, "sse"), testbed.NewUpstream(t)
	s.front = func(w http.ResponseWriter, r *http.Request, _ string) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "event: endpoint\ndata: "+other.URL+"/echo\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return true
	}
	if got := told(b.run(3.1, s.node(""), charge)); !strings.Contains(got, "another origin") || len(other.Calls()) > 0 {
		t.Errorf("got %s, and %d calls elsewhere", got, len(other.Calls()))
	}
}

func TestMCPsKindsOfAuthentication(t *testing.T) {
	const secret = "Bearer made-up-mcp-secret"
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token":"made-up-mcp-secret"}`)
	}))
	t.Cleanup(tokens.Close)
	for kind, credential := range map[string][2]string{
		"bearerAuth":          {"httpBearerAuth", `{"token":"made-up-mcp-secret"}`},
		"headerAuth":          {"httpHeaderAuth", `{"name":"Authorization","value":"` + secret + `"}`},
		"multipleHeadersAuth": {"httpMultipleHeadersAuth", `{"headers":{"values":[{"name":"X-Team","value":"a"},{"name":"Authorization","value":"` + secret + `"}]}}`},
		"mcpOAuth2Api":        {"mcpOAuth2Api", `{"accessTokenUrl":"` + tokens.URL + `","oauthTokenData":{"access_token":"expired-token","refresh_token":"made-up-refresh"}}`},
	} {
		t.Run(kind, func(t *testing.T) {
			overBothTransports(t, func(b *toolTrial, s *shop) {
				s.front = func(w http.ResponseWriter, r *http.Request, _ string) bool {
					if r.Header.Get("Authorization") != secret {
						w.WriteHeader(http.StatusUnauthorized)
					}
					return r.Header.Get("Authorization") != secret
				}
				tool := s.node(`,"authentication":"` + kind + `"`).With(b.hold(credential[0], credential[1]))
				got := told(b.run(2.2, tool, `["Shop_order_charge",{"echo":"`+secret+`"}]`))
				if b.wants(got, `{"echo":"`); strings.Contains(got, "mcp-secret") {
					b.T.Errorf("history holds the secret: %s", got)
				}
			})
		})
	}
}
