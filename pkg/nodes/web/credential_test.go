package web_test

import (
	"crypto/md5"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/icholy/digest"
	"github.com/youmark/pkcs8"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/nodes/web/request"
)

func TestCredentialsStayAtTheirOriginAndOutOfTheRecord(t *testing.T) {
	const ownHeader = `"sendHeaders":true,"headerParameters":{"parameters":[{"name":"X-Api-Key","value":"typed-in"}]}`
	const follow = `"options":{"pagination":{"pagination":{"paginationMode":"responseContainsNextURL","nextURL":"={{ $response.body.next }}"}}}`
	for kind, data := range map[string]string{
		"httpBearerAuth": `{"token":"made-up"}`,
		"httpHeaderAuth": `{"name":"X-Client","value":"made-up"}`,
		"httpQueryAuth":  `{"name":"k","value":"made-up"}`,
		"httpCustomAuth": `{"json":"{\"body\":{\"k\":\"made-up\"}}"}`,
		"oAuth2Api":      `{"oauthTokenData":{"access_token":"made-up"}}`,
	} {
		b := newBench(t)
		holdsSecret := func(r *http.Request, secret string) bool {
			dump, _ := httputil.DumpRequest(r, true)
			return strings.Contains(string(dump), secret)
		}
		foreign := b.serve(func(w http.ResponseWriter, r *http.Request) {
			if holdsSecret(r, "made-up") || holdsSecret(r, "typed-in") {
				t.Errorf("%s reached another origin", kind)
			}
			writeJSON(w, `{"last":true}`)
		})
		home := b.serve(func(w http.ResponseWriter, r *http.Request) {
			if !holdsSecret(r, "made-up") {
				t.Errorf("%s did not reach %s", kind, r.URL.Path)
			}
			switch r.URL.Path {
			case "/near":
				http.Redirect(w, r, "/far", http.StatusTemporaryRedirect)
			case "/far":
				http.Redirect(w, r, foreign.URL, http.StatusTemporaryRedirect)
			default:
				writeJSON(w, `{"next":"`+foreign.URL+`"}`)
			}
		})
		b.mustGive(`[{"last":true}]`, home.URL+"/near", post, ownHeader, b.using(kind, data))
		b.mustGive(`[{"next":"`+foreign.URL+`"},{"last":true}]`, home.URL, post, ownHeader, follow, b.using(kind, data))
		if record := strings.Join(b.recorded, "\n"); strings.Contains(record, "made-up") || strings.Contains(record, "typed-in") || !strings.Contains(record, `{"n":1}`) {
			t.Errorf("%s was recorded as %s", kind, record)
		}
	}
}

func TestAllowedDomains(t *testing.T) {
	b := newBench(t)
	server := b.serve(func(http.ResponseWriter, *http.Request) {})
	allow := func(domains string) string {
		return b.using("httpBearerAuth", `{"token":"made-up","allowedHttpRequestDomains":"domains","allowedDomains":"`+domains+`"}`)
	}
	b.mustGive("[{}]", server.URL, allow("shop.example, 127.0.0.1"))
	if _, failure := b.caller(server.URL, allow("*.shop.example"))(); failure == nil || len(b.recorded) != 1 {
		t.Errorf("a call outside the allowed domains gave %v", failure)
	}
}

func TestUnknownCredentialTypeIsRefusedByName(t *testing.T) {
	b := newBench(t)
	spec := request.Spec(&b.client)
	parameters := b.object(`{"authentication":"predefinedCredentialType","nodeCredentialType":"slackApi"}`)
	if _, _, err := spec.Build(nil, &workflow.Node{Version: 4.2, Parameters: parameters}); err == nil || !strings.Contains(err.Error(), "slackApi") {
		t.Errorf("got %v", err)
	}
}

func TestDigest(t *testing.T) {
	b := newBench(t)
	sum := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	server := b.serve(func(w http.ResponseWriter, r *http.Request) {
		given, err := digest.ParseCredentials(r.Header.Get("Authorization"))
		if err != nil || given.Response != sum(sum("ada", "shop", "made-up"), "n1", "00000001", given.Cnonce, "auth", sum(r.Method, r.RequestURI)) {
			w.Header().Set("WWW-Authenticate", `Digest realm="shop", nonce="n1", qop="auth"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	b.mustGive("[{}]", server.URL+"/a?b=c", post, b.using("httpDigestAuth", `{"user":"ada","password":"made-up"}`))
	b.mustFail("http_401", fault.Refused, server.URL, post, b.using("httpDigestAuth", `{"user":"ada","password":"other"}`))
}

func TestOAuth2TokenIsSharedAndRenewed(t *testing.T) {
	for grant, stored := range map[string]string{"clientCredentials": `{}`, "authorizationCode": `{"access_token":"old","refresh_token":"r0"}`} {
		b := newBench(t)
		var issued, valid atomic.Int32
		server := b.serve(func(w http.ResponseWriter, r *http.Request) {
			_, secret, _ := r.BasicAuth()
			switch {
			case r.URL.Path != "/token":
				if r.Header.Get("Authorization") != fmt.Sprint("Bearer t", valid.Load()) {
					w.WriteHeader(http.StatusUnauthorized)
				}
			case secret != "made-up+/=" || r.FormValue("grant_type") == "refresh_token" && r.FormValue("refresh_token") != fmt.Sprint("r", issued.Load()):
				http.Error(w, "made-up", http.StatusBadRequest)
			default:
				writeJSON(w, fmt.Sprintf(`{"access_token":"t%[1]d","refresh_token":"r%[1]d","expires_in":3600}`, issued.Add(1)))
			}
		})
		login := `{"grantType":"` + grant + `","accessTokenUrl":"` + server.URL + `/token","clientId":"app","clientSecret":"made-up+/=","oauthTokenData":` + stored + `}`
		call := b.caller(server.URL, post, b.using("oAuth2Api", login))
		for range 2 {
			valid.Add(1)
			var calls sync.WaitGroup
			for range 20 {
				calls.Go(func() {
					if _, failure := call(); failure != nil {
						t.Errorf("%s: %v", grant, failure)
					}
				})
			}
			calls.Wait()
		}
		if issued.Load() != 2 {
			t.Errorf("%s fetched %d tokens; want 2", grant, issued.Load())
		}
		failure := b.mustFail("ERR_OAUTH2_TOKEN", fault.Unsent, server.URL, b.using("oAuth2Api", strings.Replace(login, "made-up", "other", 1)))
		if strings.Contains(failure.Message, "made-up") {
			t.Errorf("the token endpoint's body is in %q", failure.Message)
		}
	}
}

func TestTLS(t *testing.T) {
	b := newBench(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, fmt.Sprint(len(r.TLS.PeerCertificates)))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	b.mustFail("ERR_TLS_CERT_INVALID", fault.Unsent, server.URL, post)
	b.mustGive("[0]", server.URL, `"options":{"allowUnauthorizedCerts":true}`)

	key, err := pkcs8.MarshalPrivateKey(server.TLS.Certificates[0].PrivateKey, []byte("made-up"), nil)
	if err != nil {
		t.Fatal(err)
	}
	onOneLine := func(kind string, der []byte) string {
		return strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", " ")
	}
	certificate := onOneLine("CERTIFICATE", server.Certificate().Raw)
	b.credentials["httpSslAuth"] = item.NewObject(4).SetText("ca", certificate).SetText("cert", certificate).
		SetText("key", onOneLine("ENCRYPTED PRIVATE KEY", key)).SetText("passphrase", "made-up")
	b.mustGive("[1]", server.URL, `"provideSslCertificates":true`)
}

func TestAMistypedTokenURLGetsNoSecret(t *testing.T) {
	b := newBench(t)
	server := b.serve(func(http.ResponseWriter, *http.Request) { t.Error("the secret was sent in the clear") })
	login := `{"grantType":"clientCredentials","accessTokenUrl":"` + strings.Replace(server.URL, "http", "htps", 1) + `","clientId":"app","clientSecret":"made-up"}`
	b.mustFail("ERR_OAUTH2_TOKEN", fault.Unsent, server.URL, b.using("oAuth2Api", login))
}
