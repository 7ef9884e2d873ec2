package outbound

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

func TestAWSScopeComesFromTheAddress(t *testing.T) {
	aws := AWS{item.NewObject(3).SetText("region", "eu-north-1").Set("customEndpoints", item.Bool(true)).SetText("sesEndpoint", "https://mail.test/ses")}
	for address, want := range map[string]string{
		"email.eu-west-1.amazonaws.com/v2":               "ses eu-west-1",
		"my.bucket.s3.dualstack.us-west-2.amazonaws.com": "s3 us-west-2",
		"search-x.us-gov-west-1.es.amazonaws.com":        "es us-gov-west-1",
		"abc.lambda-url.ap-south-1.on.aws":               "lambda ap-south-1",
		"iam.amazonaws.com":                              "iam us-east-1",
		"mail.test/ses/v2":                               "ses eu-north-1",
		"mail.test/other":                                "execute-api eu-north-1",
	} {
		parsed, _ := url.Parse("https://" + address)
		if service, region := aws.scope(parsed); service+" "+region != want {
			t.Errorf("%s: got %s %s, want %s", address, service, region, want)
		}
	}
}

// The expected signature is worked out here step by step, apart from the signer.
func TestAWSSignatureCoversQueryBodyAndToken(t *testing.T) {
	address, _ := url.Parse("https://email.eu-west-1.amazonaws.com/v2/email?b=x+y&a=1")
	aws := AWS{item.NewObject(4).SetText("accessKeyId", "ID").SetText("secretAccessKey", "secret").
		Set("temporaryCredentials", item.Bool(true)).SetText("sessionToken", "session")}
	header, err := aws.sign(&Request{Method: http.MethodPost, URL: address, Body: []byte("{}")}, time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))

	const scope, signed = "20300102/eu-west-1/ses/aws4_request", "host;x-amz-date;x-amz-security-token"
	canonical := fmt.Sprintf("POST\n/v2/email\na=1&b=x%%20y\nhost:%s\nx-amz-date:20300102T030405Z\nx-amz-security-token:session\n\n%s\n%x",
		address.Host, signed, sha256.Sum256([]byte("{}")))
	key := []byte("AWS4secret")
	for _, step := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n20300102T030405Z\n%s\n%x", scope, sha256.Sum256([]byte(canonical)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	want := fmt.Sprintf("AWS4-HMAC-SHA256 Credential=ID/%s, SignedHeaders=%s, Signature=%x", scope, signed, key)
	if err != nil || header.Get("Authorization") != want || header.Get("X-Amz-Security-Token") != "session" {
		t.Errorf("got %v (%v), want %s", header, err, want)
	}
}
