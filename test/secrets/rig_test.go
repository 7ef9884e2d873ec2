// Package secrets tests that credentials work across a fleet, and that they stay secret.
package secrets

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func quote(text string) string { return item.JSON(item.String(text)) }

// store imports a credential with the id "c", and returns what the import said.
func store(belay testbed.Served, credentialType, data string) string {
	belay.T.Helper()
	request := fmt.Sprintf(`{"credentials":[{"id":"c","name":"C","type":%q,"data":%s}]}`, credentialType, data)
	return item.JSON(belay.API(http.MethodPost, "credentials/import", request))
}

func using(n sketch.Node, credentialType string) sketch.Node {
	return n.With(fmt.Sprintf(`{"credentials":{%q:{"id":"c","name":"C"}}}`, credentialType))
}

// authenticated is a GET with that credential.
func authenticated(url, credentialType string) sketch.Node {
	parameters := fmt.Sprintf(`{"url":%q,"authentication":"genericCredentialType","genericAuthType":%q}`, url, credentialType)
	return using(sketch.New("Call", "httpRequest", 4.2, parameters), credentialType)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

// runOnce runs nodes behind a webhook of their own, and returns the execution with its data.
func runOnce(belay testbed.Served, path, body string, nodes ...sketch.Node) *item.Object {
	belay.T.Helper()
	id := belay.Deploy(sketch.Series(append([]sketch.Node{sketch.Webhook(path, "lastNode")}, nodes...)...).JSON())
	belay.Send(http.MethodPost, "/webhook/"+path, body)
	return belay.Ended(id, 1)[0]
}

func mustHold(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %s", part, text)
		}
	}
}

func mustLack(t *testing.T, text, part string) {
	t.Helper()
	if at := strings.Index(text, part); at >= 0 {
		t.Errorf("%q shows in …%s…", part, text[max(at-80, 0):min(at+80, len(text))])
	}
}
