package recall

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func cleaned(t *testing.T, data string) string {
	t.Helper()
	value, err := item.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	w := &writer{replaced: map[string]bool{}, secrets: map[string]bool{}}
	return item.JSON(w.withoutCopies(item.AsObject(w.withoutSecrets("", value))))
}

// Each secret is HIDDEN with some padding, and all that is KEPT must stay.
func TestASecretIsFoundByItsNameOrItsForm(t *testing.T) {
	for _, data := range []string{
		`{"AUTHORIZATION":"HIDDEN","authorToken":"HIDDEN","authorName":"KEPT","idempotency-key":"KEPT"}`,
		`{"auth":{"users":[{"login":"HIDDEN"}]},"user":{"login":"KEPT"}}`,
		`{"list":[{"Key":"api_key","Value":"HIDDEN"},{"Key":"colour","Value":"KEPT"}]}`,
		`{"url":"https://a.example/?next=/b?token=HIDDEN&page=KEPT"}`,
		`{"url":"https://a.example/?next=https%3A%2F%2Fb.example%2FKEPT%3Ftoken%3DHIDDEN"}`,
		`{"url":"postgres://KEPT:HIDDEN@db.example"}`,
		`{"form":"user%5Bpassword%5D=HIDDEN&user[passcode]=HIDDEN&name=KEPT"}`,
		`{"cut":"400 - {\"note\":\"KEPT\",\"secret\":\"HIDDEN\",\"mo"}`,
		`{"xml":"<a user=\"KEPT\" password=\"two HIDDEN\"><Token><![CDATA[HIDDEN]]></Token></a>"}`,
		`{"log":"KEPT\nAuthorization: Basic HIDDEN123\nX-Api-Key: HIDDEN\nKEPT"}`,
		`{"pem":"-----BEGIN RSA PRIVATE KEY-----\nHIDDEN\n-----END RSA PRIVATE KEY----- KEPT"}`,
		`{"id":"eyJhbGc.eyJzdWI.HIDDEN","stripe":"sk_live_HIDDEN0123456789","order":"sk-KEPT"}`,
		`{"response_url":"https://hooks.slack.com/actions/T1/2/HIDDEN","note":"KEPT"}`,
		`{"token":"HIDDEN a+b","copy":"KEPT HIDDEN+a%2Bb"}`,
	} {
		if got := cleaned(t, data); strings.Contains(got, "HIDDEN") || strings.Count(got, "KEPT") != strings.Count(data, "KEPT") {
			t.Errorf("%s became %s", data, got)
		}
	}
}

func TestOnlyNumbersThatAreSecretsAreReplaced(t *testing.T) {
	got := cleaned(t, `{"pin":4711,"spin":3,"max_tokens":9,"token":{"expires_in":60},"text":"[1,  2.50]"}`)
	if want := `{"pin":1111,"spin":3,"max_tokens":9,"token":{"expires_in":60},"text":"[1,  2.50]"}`; got != want {
		t.Errorf("got %s", got)
	}
}
