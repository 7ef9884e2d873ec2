package secrets

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

const rows = `{"rows":[{"t":"one","n":5},{"t":"two","n":6}]}`

// n8n 2.39.4 sends the same headers, but for the value with quotes.
func TestExpressionsInCredentials(t *testing.T) {
	t.Parallel()
	belay := testbed.Serve(t)
	for i, c := range []struct{ kind, value, rows, want string }{
		{"httpHeaderAuth", "=plain", rows, `"plain" "plain"`},
		{"httpHeaderAuth", "==abc", rows, `"=abc" "=abc"`},
		{"httpHeaderAuth", "={{ $json.n }}", rows, `"5" "6"`},
		{"httpHeaderAuth", "={{ $json.missing }}", rows, `null null`},
		{"httpHeaderAuth", "{{ $json.t }}", rows, `"{{ $json.t }}" "{{ $json.t }}"`},
		{"httpHeaderAuth", "={{ $('Rows').all().length }}", rows, `"2" "2"`},
		{"httpHeaderAuth", "={{ $json.t }}", `{"rows":[{"t":"={{ 1 + 1 }}"}]}`, `"={{ 1 + 1 }}"`},
		{"httpCustomAuth", `={"headers":{"X-T":"{{ $json.t }}"}}`, rows, `"one" "two"`},
		{"httpCustomAuth", `{"headers":{"X-T":"={{ $json.t }}"}}`, rows, `"={{ $json.t }}" "={{ $json.t }}"`},
		{"httpCustomAuth", `={"headers":{"X-T":"{{ $json.t }}"}}`, `{"rows":[{"t":"a\",\"X-T\":\"b"}]}`, `"a\",\"X-T\":\"b"`},
	} {
		field := map[string]string{"httpHeaderAuth": `"name":"X-T","value":`, "httpCustomAuth": `"json":`}[c.kind]
		store(belay, c.kind, "{"+field+quote(c.value)+"}")
		api := testbed.NewUpstream(t)
		runOnce(belay, fmt.Sprint("in", i), c.rows, sketch.Rows(), authenticated(api.URL, c.kind))
		var sent []string
		for _, call := range api.Calls() {
			sent = append(sent, item.JSON(item.At(call.Request, "headers", "x-t")))
		}
		if slices.Sort(sent); strings.Join(sent, " ") != c.want {
			t.Errorf("%s sent %s, want %s", c.value, sent, c.want)
		}
	}
}

func TestNeitherAnExpressionNorItsResultShows(t *testing.T) {
	t.Parallel()
	belay, api := testbed.Serve(t), testbed.NewUpstream(t)
	for i, c := range [][2]string{
		{"={{ 'MADE' + 'UP-' + $json.t }}", `"key":"[redacted `},
		{"={{ 'MADEUP' + $('Nowhere').item }}", `the expression in the field \"value\" of the httpQueryAuth credential failed`},
		{"={{ 'MADEUP' + }}", "whose syntax is not valid"},
		{"=MADEUP{{ $secrets.vault.key }}", "which reads $secrets"},
	} {
		store(belay, "httpQueryAuth", `{"name":"key","value":`+quote(c[0])+`}`)
		history := item.JSON(runOnce(belay, fmt.Sprint("in", i), rows, sketch.Rows(), authenticated(api.URL, "httpQueryAuth")))
		mustHold(t, history, c[1])
		mustLack(t, history, "MADE")
	}
	if calls := api.Calls(); len(calls) != 2 {
		t.Errorf("%d calls were sent, and only two had a key", len(calls))
	}
}

func TestEachEvaluatedClientHasItsOwnToken(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if client, _, _ := r.BasicAuth(); r.URL.Path == "/token" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":"token-of-%s"}`, client)
		} else if got := r.Header.Get("Authorization"); got != "Bearer token-of-"+r.URL.Path[1:] {
			t.Errorf("%s was called with %s", r.URL.Path, got)
		}
	})
	belay := testbed.Serve(t)
	store(belay, "oAuth2Api", `{"grantType":"clientCredentials","accessTokenUrl":"`+api+`/token","clientId":"={{ $json.t }}","oauthTokenData":{"access_token":"from-n8n"}}`)
	for _, path := range []string{"first", "second"} {
		mustHold(t, runOnce(belay, path, rows, sketch.Rows(), authenticated("="+api+"/{{ $json.t }}", "oAuth2Api")).Text("status"), "success")
	}
}

func TestAnImportNamesWhatItCannotUseAndGoesOn(t *testing.T) {
	t.Parallel()
	belay := testbed.Serve(t)
	const export = `{"host":"db","port":"5432","password":"={{ $secrets.vault.MADEUP }}","maxConnections":"={{ 2 + 2 }}","user":null,"retired":"MADEUP"}`
	said := store(belay, "postgres", export)
	mustHold(t, said, `"created"`, `the field \"retired\" is left out`, `\"password\", which reads $secrets`)
	mustLack(t, said, "MADEUP")
	mustHold(t, store(belay, "postgres", export), `"unchanged"`)
	if got := belay.Ask(http.MethodPost, "credentials", `{"name":"Typed","type":"postgres","data":{"pasword":"x"}}`).Status; got != http.StatusBadRequest {
		t.Errorf("a mistyped field in a new credential gave %d", got)
	}
}
