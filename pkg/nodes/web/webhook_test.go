package web_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/web/hook"
)

// admit posts a body to a webhook. headers are names and values in turn.
func (b *bench) admit(parameters, body string, headers ...string) node.Admission {
	b.t.Helper()
	program, context := b.build(hook.Webhook(), 2, `{"httpMethod":"POST",`+parameters+`}`)
	request := httptest.NewRequest(http.MethodPost, "/webhook/p", strings.NewReader(body))
	request.Body = http.MaxBytesReader(nil, request.Body, int64(b.limits.WebhookBytes))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	return program.Webhook.Accept(context(), &node.Call{Request: request})
}

func (b *bench) mustAnswer(status int, parameters, body string, headers ...string) node.Admission {
	b.t.Helper()
	admission := b.admit(parameters, body, headers...)
	if admission.Response.Status != status || (len(admission.Items) > 0) != (status == http.StatusOK) {
		b.t.Fatalf("%s with %q gave %d %s; want %d", parameters, headers, admission.Response.Status, admission.Response.Body, status)
	}
	return admission
}

const open = `"options":{}`

func TestWebhookBodyLimit(t *testing.T) {
	b := newBench(t)
	b.limits.WebhookBytes = 1000
	b.mustAnswer(200, open, strings.Repeat("x", 1000))
	if refused := b.mustAnswer(413, open, strings.Repeat("x", 1001)); !bytes.Contains(refused.Response.Body, []byte("limit of 1000 bytes")) {
		t.Errorf("the refusal does not name the limit: %s", refused.Response.Body)
	}
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, strings.Repeat("x", 1001))
	packer.Close()
	b.mustAnswer(413, open, packed.String(), "Content-Encoding", "gzip")
}

func TestWebhookRefusesBrokenBodies(t *testing.T) {
	b := newBench(t)
	b.mustAnswer(422, open, "--c\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\ncut sho", "Content-Type", "multipart/form-data; boundary=c")
	b.mustAnswer(422, open, strings.Repeat("<a>", 5000)+strings.Repeat("</a>", 5000), "Content-Type", "text/xml")
	b.mustAnswer(422, open, "<a><b></a>", "Content-Type", "text/xml")
	b.mustAnswer(400, open, "not packed at all", "Content-Encoding", "gzip")
}

func FuzzWebhookBody(f *testing.F) {
	f.Add("multipart/form-data; boundary=c", "--c\r\nContent-Disposition: form-data; name=\"a\"; filename=\"b\"\r\n\r\n1\r\n--c--\r\n")
	f.Add("application/xml", `<a b="1">x<c/><c>y</c></a>`)
	f.Fuzz(func(t *testing.T, contentType, body string) {
		admission := newBench(t).admit(open, body, "Content-Type", contentType)
		if status := admission.Response.Status; status != http.StatusOK && status != http.StatusUnprocessableEntity {
			t.Errorf("got %d %s", status, admission.Response.Body)
		}
	})
}

func TestWebhookSecrets(t *testing.T) {
	b := newBench(t)
	b.credentials["httpHeaderAuth"] = b.object(`{"name":"x-key","value":"made-up-key"}`)
	secrets := b.mustAnswer(200, `"authentication":"headerAuth"`, "",
		"X-Key", "made-up-key", "Authorization", "Bearer made-up-token", "Cookie", "lang=en; id=made-up-session").Secrets
	want := []string{"Bearer made-up-token", "made-up-token", "made-up-key", "made-up-session", "lang=en; id=made-up-session"}
	if !slices.Equal(secrets, credential.Echoes(want)) {
		t.Errorf("got %q; want the forms of %q", secrets, want)
	}
}

func TestBlankCredentialAdmitsNobody(t *testing.T) {
	b := newBench(t)
	b.credentials["httpHeaderAuth"] = b.object(`{"name":"X-Key"}`)
	b.mustAnswer(500, `"authentication":"headerAuth"`, "")
	b.mustAnswer(500, `"authentication":"basicAuth"`, "", "Authorization", "Basic Og==")
	b.mustAnswer(500, `"authentication":"jwtAuth"`, "")
}

func TestWebhookCallers(t *testing.T) {
	b := newBench(t)
	b.mustAnswer(200, `"options":{"ipWhitelist":"10.0.0.1, 192.0.2.0/24"}`, "")
	b.mustAnswer(403, `"options":{"ipWhitelist":"10.0.0.1"}`, "", "X-Forwarded-For", "10.0.0.1")
	b.mustAnswer(200, `"options":{"ignoreBots":true}`, "", "User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0")
	b.mustAnswer(403, `"options":{"ignoreBots":true}`, "", "User-Agent", "Mozilla/5.0 (compatible; Examplebot/2.1)")
}

func TestJWTIsSignedAndChecked(t *testing.T) {
	const guarded = `"authentication":"jwtAuth"`
	b := newBench(t)
	b.credentials["jwtAuth"] = b.object(`{"secret":"made-up","algorithm":"HS256"}`)
	program, context := b.build(hook.Respond(), 1.4, `{"respondWith":"jwt","payload":"{\"z\":1,\"a\":2}"}`)
	if err := program.All(context()); err != nil {
		t.Fatal(err)
	}
	admission := b.mustAnswer(200, guarded, "", "Authorization", "Bearer "+b.object(string(b.answer.Body)).Text("token"))
	if got := item.JSON(item.At(admission.Items[0].JSON, "jwtPayload")); got != `{"z":1,"a":2,"iat":1800000000}` {
		t.Errorf("the claims are %s", got)
	}

	sign := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return "Bearer " + token
	}
	b.mustAnswer(401, guarded, "")
	b.mustAnswer(403, guarded, "", "Authorization", sign(jwt.SigningMethodHS256, []byte("other"), jwt.MapClaims{}))
	b.mustAnswer(403, guarded, "", "Authorization", sign(jwt.SigningMethodHS256, []byte("made-up"), jwt.MapClaims{"exp": 1}))
	b.mustAnswer(403, guarded, "", "Authorization", sign(jwt.SigningMethodHS512, []byte("made-up"), jwt.MapClaims{}))
	b.mustAnswer(403, guarded, "", "Authorization", sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, jwt.MapClaims{}))
}

func TestWorkflowCannotLiftTheSandbox(t *testing.T) {
	const options = `"options":{"responseHeaders":{"entries":[{"name":"Content-Security-Policy","value":"img-src *"}]}}`
	b := newBench(t)
	program, context := b.build(hook.Respond(), 1.1, `{"respondWith":"text","responseBody":"<p>",`+options+`}`)
	if err := program.All(context()); err != nil {
		t.Fatal(err)
	}
	for _, response := range []node.Response{b.answer, b.mustAnswer(200, options, "").Response} {
		policies := response.Header.Values("Content-Security-Policy")
		if len(policies) != 2 || !strings.HasPrefix(policies[0], "sandbox ") || strings.Contains(policies[0], "same-origin") {
			t.Errorf("the policies are %q", policies)
		}
	}
}
