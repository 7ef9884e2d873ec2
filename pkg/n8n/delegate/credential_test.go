package delegate_test

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/server"
)

func TestACredentialThatOnlyN8nCanEvaluateDelegatesItsNode(t *testing.T) {
	t.Parallel()
	n8n, api := newStandIn(t), testbed.NewUpstream(t)
	belay := n8n.serve(t)
	belay.API(http.MethodPost, "credentials", `{"name":"Vault","type":"httpBearerAuth","data":{"token":"={{ $secrets.vault.key }}"}}`)
	call := sketch.New("App", "httpRequest", 4.2, `{"url":"`+api.URL+`","authentication":"genericCredentialType","genericAuthType":"httpBearerAuth"}`)
	ended := runOnce(belay, over(call.With(`{"credentials":{"httpBearerAuth":{"id":"v","name":"Vault"}}}`)))
	expect(t, "status", ended.Text("status"), "success")
	expect(t, "sent to n8n", n8n.sent(), "ann+bob+cy")
	expect(t, "calls by Belay", len(api.Calls()), 0)
}

func TestNothingIsDelegatedToAnN8nOffTheAllowList(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	belay := testbed.Serve(t, func(o *server.Options) {
		o.N8N.URL, o.N8N.APIKey = n8n.url, "key"
		o.Limits.Hosts, _ = policy.ParseAllowList("api.example.com")
	})
	expect(t, "code", runOnce(belay, over(app(`{}`))).Text("code"), "ERR_ADDRESS_FORBIDDEN")
	expect(t, "sent to n8n", n8n.sent(), "")
}

func TestAModelsNodeWhoseCredentialIsInN8nSendsItsItemsThere(t *testing.T) {
	t.Parallel()
	n8n := newStandIn(t)
	ask := sketch.New("App", "", 1.8, `{"modelId":{"value":"m"},"messages":{"values":[{"content":"={{ $json.name }}"}]}}`).
		With(`{"type":"@n8n/n8n-nodes-langchain.openAi","credentials":{"openAiApi":{"name":"Shop"}}}`)
	expect(t, "status", runOnce(n8n.serve(t), over(ask)).Text("status"), "success")
	expect(t, "calls", n8n.sent(), "ann+bob+cy")
}
