package cases_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// deployed starts a server with a folder's exports and credentials.
func deployed(t *testing.T, files folder, credentials string) testbed.Served {
	server := testbed.Serve(t)
	belay(t, folder{"credentials.json": credentials}.write(t), 0, "credentials", "import", "credentials.json", "--url", server.URL)
	belay(t, files.write(t), 0, "apply", "--publish", ".", "--url", server.URL)
	return server
}

func TestACaseFromADeadLetterFailsAsItDidAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	api := testbed.NewUpstream(t)
	files := folder{
		"main.json": named("Main", sketch.Series(
			sketch.New("In", "webhook", 2, `{"httpMethod":"POST","path":"in","authentication":"headerAuth"}`).With(uses("httpHeaderAuth")),
			sketch.Rows(),
			sketch.Request("Look", "GET", "{{ $vars.api }}/{{ $json.path }}?token={{ $vars.apiToken }}").Retrying(3, 10).ErrorOutput(),
			sketch.Request("Mark", "PUT", "{{ $vars.api }}/echo"),
			sketch.Call("Child", "Child", "once"),
			sketch.Request("Send", "POST", "{{ $vars.api }}/status/{{ $json.query.status }}"),
		).Branch("", 0, sketch.Request("Undo", "POST", "{{ $vars.api }}/flaky/1").Retrying(2, 10)).HandledBy("Errors")),
		"policies.yaml": `rules: [{name: undo, match: {node: Mark}, undo: Undo}]`,
		"child.json": named("Child", sketch.Series(sketch.Called(),
			sketch.New("Echo", "httpRequest", 4.2, `{"url":"={{ $vars.api }}/echo?status=422","authentication":"genericCredentialType","genericAuthType":"httpQueryAuth"}`).With(uses("httpQueryAuth")))),
		"errors.json": named("Errors", sketch.Series(sketch.ErrorTrigger(), sketch.Request("Chat", "POST", "{{ $vars.api }}/echo"))),
	}
	server := deployed(t, files, `[
		{"name":"httpHeaderAuth","type":"httpHeaderAuth","data":{"name":"X-Caller","value":"secret-of-caller"}},
		{"name":"httpQueryAuth","type":"httpQueryAuth","data":{"name":"k","value":"secret-of-query"}}]`)
	for _, variable := range []string{`"api","value":"` + api.URL + `"`, `"apiToken","value":"secret-of-variable"`, `"unread","value":"unread-value"`} {
		server.API(http.MethodPost, "variables", `{"key":`+variable+`}`)
	}
	body := `{"password":"secret-of-body","note":"use secret-of-variable","zip":"01234","big":12345678901234567890,"rows":[{"path":"echo"},{"path":"flaky/1"},{"path":"status/404"}]}`
	id := server.Send(http.MethodPost, "/webhook/in?page=2", body, "X-Caller", "secret-of-caller", "Cookie", "session=secret-of-cookie").Header.Get(client.ExecutionHeader)
	server.Ended("Errors", 1)
	testbed.Eventually(t, "the dead letter", func() bool { return len(server.List("dead-letters")) == 1 })

	written := belay(t, t.TempDir(), 0, "test", "--from", id, "--url", server.URL).lacks("secret-of", "redacted", "unread").
		shows("dead letter "+id, `"01234"`, "12345678901234567890", "Child/Echo", "Errors/Chat", "http_422")
	files["main.test.yaml"] = written.text + "      calls: {Look: 6, Child/Echo: 2, Send: 2, Undo: 3, Chat: 1}\n      undone: [Mark, Mark]\n"
	files.test(t, 0)
	belay(t, t.TempDir(), 1, "test", "--from", "999999", "--url", server.URL).shows("999999")
}

func TestACaseFromASignedAndApprovedOrderPasses(t *testing.T) {
	t.Parallel()
	api := testbed.NewUpstream(t)
	links := make(chan string, 1)
	api.Intercept = func(w http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		if _, link, asks := strings.Cut(item.Text(item.At(call.Request, "body", "text")), "Approve: "); asks {
			links <- strings.Fields(link)[0]
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"ok":true,"id":"made","tracking":"T1"}`))
		return true
	}
	files := folder{}
	for _, name := range []string{"orders.json", "alerts.json"} {
		export, _ := os.ReadFile(root + "/examples/shop/" + name)
		files[name] = regexp.MustCompile(`\{\{ \$vars\.\w+Url \}\}`).ReplaceAllString(string(export), api.URL)
	}
	credentials := `[{"name":"Shop signature","type":"crypto","data":{"hmacSecret":"secret-of-shop"}},
		{"name":"Shop Slack","type":"slackApi","data":{"accessToken":"secret-of-slack","baseUrl":"` + api.URL + `"}}`
	for _, name := range []string{"Stock", "Payments", "Carrier"} {
		credentials += `,{"name":"` + name + `","type":"httpBearerAuth","data":{"token":"secret-of-api"}}`
	}
	server := deployed(t, files, credentials+"]")
	body := `{ "id": 7,  "total": 900.00, "email": "buyer@example.com" }`
	mac := hmac.New(sha256.New, []byte("secret-of-shop"))
	mac.Write([]byte(body))
	signature := hex.EncodeToString(mac.Sum(nil))
	id := server.Send(http.MethodPost, "/webhook/orders", body, "X-Shop-Signature", "sha256="+signature).Header.Get(client.ExecutionHeader)
	link := strings.TrimPrefix(<-links, server.URL)
	server.Send(http.MethodGet, link, "", "User-Agent", "Mozilla/5.0")
	server.Ended("ExampleShopOrder", 1)

	written := belay(t, t.TempDir(), 0, "test", "--from", id, "--url", server.URL).lacks("secret-of", signature, "webhook-waiting").shows("execution "+id, "900.00", "resume")
	files["orders.test.yaml"] = written.text + "      response: 202\n      calls: [Reserve, Ask Manager, Charge, Ship, Receipt]\n"
	files.test(t, 0)
}

func TestACaseHoldsNoSecretHoweverItIsWrapped(t *testing.T) {
	t.Parallel()
	api := testbed.NewUpstream(t)
	api.Intercept = func(w http.ResponseWriter, _ *http.Request, _ standin.Call) bool {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = w.Write([]byte("access_token=secret-of-form&scope=repo"))
		return true
	}
	files := folder{"main.json": named("Main", hooked(sketch.Request("Login", "POST", api.URL+"/echo")))}
	server := deployed(t, files, `[{"name":"unused","type":"httpBearerAuth","data":{"token":"secret-of-api"}}]`)
	body := `{"credentials":{"login":"secret-of-nested"},"password":90817263,"link":"https://files.example/a?size=2&X-Amz-Signature=secret-of-link",
		"payload":"{\"token\": \"secret-of-text\",\"kind\":\"click\"}","soap":"<a:Password Type=\"x\">secret-of-xml</a:Password>","echo":"secret-of-header",
		"headers":[{"name":"Authorization","value":"secret-of-pair"}],"log":"sent Bearer secret-of-bearer","author":{"login":"ann"},"total_tokens":42}`
	id := server.Send(http.MethodPost, "/webhook/in", body, "X-Shop-Key", "secret-of-header").Header.Get(client.ExecutionHeader)
	server.Ended("Main", 1)

	written := belay(t, t.TempDir(), 0, "test", "--from", id, "--url", server.URL).lacks("secret-of", "90817263").shows("size=2", "click", "ann", "42", "scope=repo")
	files["main.test.yaml"] = written.text
	files.test(t, 0)
}

func TestACaseHasWhatAnOperatorGaveAndWhatARuleReads(t *testing.T) {
	t.Parallel()
	files := folder{
		"main.json":     named("Main", hooked(sketch.New("Approval", "wait", 1.1, `{"resume":"webhook"}`))),
		"policies.yaml": `rules: [{name: tagged, match: {workflow: Main}, labels: {stage: "{{ $vars.stage }}"}}]`,
	}
	server := deployed(t, files, `[{"name":"unused","type":"httpBearerAuth","data":{"token":"secret-of-api"}}]`)
	server.API(http.MethodPost, "variables", `{"key":"stage","value":"live"}`)
	id := server.Send(http.MethodPost, "/webhook/in", "{}").Header.Get(client.ExecutionHeader)
	testbed.Eventually(t, "the wait", func() bool { return len(server.List("executions?status=waiting")) == 1 })
	belay(t, folder{"body.json": `{"by":"phone"}`}.write(t), 0, "executions", "resume", id, "--input", "body.json", "--url", server.URL)
	server.Ended("Main", 1)

	written := belay(t, t.TempDir(), 0, "test", "--from", id, "--url", server.URL)
	files["main.test.yaml"] = written.text + "      items: [{body: {by: phone}}]\n      labels: {stage: live}\n"
	files.test(t, 0)
}
