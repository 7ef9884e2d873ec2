package articles_test

import (
	"fmt"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

// The primary is written as guides print it and the editor never does: a generic
// credential with no type, bodyContentType, jsonBody as an object with expressions
// inside, braces in a text without "=", and options.retry.
const primary = `{
	"method": "POST", "url": %q, "authentication": "genericCredentialType", "sendBody": true, "bodyContentType": "json",
	"jsonBody": {
		"messages": [{"to": [{"address": "={{ $json.body.address }}"}], "title": "Parcel #{{ $json.body.parcel }}"}],
		"parts": [{"kind": "text/html", "text": "={{ $json.body.html }}"}]
	},
	"options": {"timeout": 10000, "retry": {"maxRetries": 2, "waitBetweenRetries": 20}}
}`

const reshape = `const parcel = $('In').first().json.body;
console.log('primary: ' + JSON.stringify($input.first().json.error.status));
return [{json: {Recipients: [parcel.address], Html: parcel.html}}];`

const parcel = `{"parcel": 31, "address": "zoë@example.com", "html": "<a href=\"/31\">Track</a>"}`

func twoProviders(b instance, primaryPath, backupPath string) *sketch.Workflow {
	backup := fmt.Sprintf(`{"method": "POST", "url": %q, "sendBody": true, "specifyBody": "json", "jsonBody": "={{ $json }}"}`, b.api.URL+backupPath)
	hasError := `{"conditions": {"combinator": "and", "conditions": [{"leftValue": "={{ !!$json.error }}", "operator": {"type": "boolean", "operation": "true"}}]}}`
	return hooked("go", sketch.New("Primary", "httpRequest", 4.2, fmt.Sprintf(primary, b.api.URL+primaryPath)).ErrorOutput(), sketch.NoOp("Sent")).
		Branch("Primary", 1, sketch.Code("Reshape", reshape),
			sketch.New("Backup", "httpRequest", 4.2, backup).With(`{"onError": "continueRegularOutput"}`),
			sketch.New("Failed Too", "if", 2.2, hasError), sketch.NoOp("Both Down")).
		Wire("Failed Too", 1, "Sent", 0)
}

func bodies(b instance) (sent item.Array) {
	for _, call := range b.api.Calls() {
		sent = append(sent, call.Request.Get("body"))
	}
	return sent
}

func TestThePrimaryProviderGetsTheBodyAsWritten(t *testing.T) {
	b := start(t)
	expect(t, b.run(twoProviders(b, "/echo", "/echo"), parcel), `{"status": "success", "handled": 0, "data": {"resultData": {"lastNodeExecuted": "Sent"}}}`)
	expect(t, bodies(b), `[{
		"messages": [{"to": [{"address": "zoë@example.com"}], "title": "Parcel #31"}],
		"parts": [{"kind": "text/html", "text": "<a href=\"/31\">Track</a>"}]
	}]`)
}

func TestTheBackupProviderTakesOverAfterThreeTries(t *testing.T) {
	b := start(t)
	expect(t, b.run(twoProviders(b, "/status/503", "/echo"), parcel), `{
		"status": "success", "handledFailures": [{"node": "Primary", "tries": 3}],
		"data": {"resultData": {"lastNodeExecuted": "Sent", "runData": {"Reshape": [{"logs": ["primary: 503"]}]}}}
	}`)
	expect(t, bodies(b), `[{"messages": "@ANY@"}, {"messages": "@ANY@"}, {"messages": "@ANY@"}, {"Recipients": ["zoë@example.com"]}]`)
	if calls := b.api.Calls(); calls[0].IdempotencyKey != calls[2].IdempotencyKey || calls[0].IdempotencyKey == calls[3].IdempotencyKey {
		t.Error("the primary's tries must share a key, and the backup must have another")
	}
}

func TestBothProvidersDownReachesTheAlert(t *testing.T) {
	b := start(t)
	got := b.run(twoProviders(b, "/status/503", "/status/500"), parcel)
	expect(t, got, `{"status": "success", "handledFailures": [{"node": "Primary"}, {"node": "Backup"}]}`)
	expect(t, outputs(got, "Both Down"), `[[{"error": {"status": 500}}]]`)
}
