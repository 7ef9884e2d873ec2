package format_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"regexp"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pemText(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// repeatable returns a Crypto node's result, which a second run in the same world must give again.
func repeatable(t *testing.T, credential *item.Object, parameters string) string {
	t.Helper()
	crypto := call{node: "crypto", version: 2, credential: credential, parameters: parameters}
	first, second := crypto.mustRun(t, item.Empty())[0].Object(), crypto.mustRun(t, item.Empty())[0].Object()
	if !item.Equal(first, second) {
		t.Errorf("%s gave %s and then %s", parameters, item.JSON(first), item.JSON(second))
	}
	return first.Text("data")
}

func TestGeneratedText(t *testing.T) {
	for kind, pattern := range map[string]string{
		"uuid":   `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`,
		"hex":    `^[0-9a-f]{21}$`,
		"base64": `^[0-9A-Za-z]{21}$`,
		"ascii":  `^[[:ascii:]]{21}$`,
	} {
		got := repeatable(t, nil, `{"action":"generate","stringLength":21,"encodingType":"`+kind+`"}`)
		if !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s: %q does not match %s", kind, got, pattern)
		}
	}
}

func TestDecryptUndoesEncrypt(t *testing.T) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	credential := item.NewObject(3).
		SetText("encryptionPassphrase", "correct horse battery").
		SetText("encryptionPublicKey", pemText("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(&key.PublicKey)))).
		SetText("encryptionPrivateKey", pemText("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))))
	for _, choice := range []string{`"mode":"asymmetric"`, `"cipher":"chacha20-poly1305"`} {
		sealed := repeatable(t, credential, `{"action":"encrypt","value":"héllo",`+choice+`}`)
		decrypt := call{node: "crypto", version: 2, credential: credential, parameters: `{"action":"decrypt","value":"` + sealed + `",` + choice + `}`}
		decrypt.wantJSON(t, `[{"data":"héllo"}]`, item.Empty())
		decrypt.parameters = strings.Replace(decrypt.parameters, sealed[10:20], "AAAAAAAAAA", 1)
		decrypt.wantError(t, "cannot decrypt", item.Empty())
	}
}

func TestSignatureVerifiesThoughTheKeyLostItsLineBreaks(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	pasted := strings.ReplaceAll(pemText("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(key))), "\n", " ")
	signature := repeatable(t, item.NewObject(1).SetText("signPrivateKey", pasted), `{"action":"sign","algorithm":"RSA-SHA256","value":"x"}`)
	if sum := sha256.Sum256([]byte("x")); !ecdsa.VerifyASN1(&key.PublicKey, sum[:], must(hex.DecodeString(signature))) {
		t.Errorf("the signature %s does not verify", signature)
	}
}

func TestAMissingSecretIsAnError(t *testing.T) {
	call{node: "crypto", version: 2, parameters: `{"action":"hmac"}`}.wantError(t, "has no hmacSecret", item.Empty())
}
