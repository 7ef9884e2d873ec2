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
	"github.com/belay-engine/belay/pkg/node/wire"
)

func TestAWSScopeComesFromTheAddress(t *testing.T) {
	aws := AWS{item.NewObject(3).SetText("region", "eu-north-1").Set("customEndpoints", item.Bool(true)).SetText("sesEndpoint", "https://mail.test/ses").
		SetText("s3Endpoint", "https://store.test")}
	for address, want := range map[string]string{
		"email.eu-west-1.amazonaws.com/v2":                    "ses eu-west-1",
		"my.bucket.s3.dualstack.us-west-2.amazonaws.com":      "s3 us-west-2",
		"search-x.us-gov-west-1.es.amazonaws.com":             "es us-gov-west-1",
		"abc.lambda-url.ap-south-1.on.aws":                    "lambda ap-south-1",
		"iam.amazonaws.com":                                   "iam us-east-1",
		"s3-eu-west-1.amazonaws.com/b/k":                      "s3 eu-west-1",
		"b.s3-us-gov-west-1.amazonaws.com":                    "s3 us-gov-west-1",
		"b.s3-fips-us-gov-west-1.amazonaws.com":               "s3 us-gov-west-1",
		"b.s3-fips.dualstack.us-east-2.amazonaws.com":         "s3 us-east-2",
		"s3.amazonaws.com/b/k":                                "s3 us-east-1",
		"b.s3.amazonaws.com":                                  "s3 eu-north-1",
		"logs-us-west-2.s3.amazonaws.com":                     "s3 eu-north-1",
		"us-west-2.s3.eu-west-1.amazonaws.com":                "s3 eu-west-1",
		"my-app-1.s3.amazonaws.com":                           "s3 eu-north-1",
		"b.s3-external-1.amazonaws.com":                       "s3 us-east-1",
		"b.s3-accelerate.dualstack.amazonaws.com":             "s3 eu-north-1",
		"p-123.s3-accesspoint-fips.us-west-2.amazonaws.com":   "s3 us-west-2",
		"123.s3-control.eu-west-1.amazonaws.com":              "s3 eu-west-1",
		"p-123.s3-object-lambda.eu-west-1.amazonaws.com":      "s3-object-lambda eu-west-1",
		"b.bucket.vpce-1a-2b.s3.eu-west-1.vpce.amazonaws.com": "s3 eu-west-1",
		"b.s3.cn-north-1.amazonaws.com.cn":                    "s3 cn-north-1",
		"b.s3.eusc-de-east-1.amazonaws.eu":                    "s3 eusc-de-east-1",
		"sqs.ap-southeast-2.amazonaws.com/1/q":                "sqs ap-southeast-2",
		"eu-west-1.queue.amazonaws.com/1/q":                   "sqs eu-west-1",
		"queue.amazonaws.com/1/q":                             "sqs us-east-1",
		"sqs-fips.us-east-2.api.aws":                          "sqs us-east-2",
		"vpce-1a-2b.sqs.eu-west-1.vpce.amazonaws.com":         "sqs eu-west-1",
		"iam.us-gov.amazonaws.com":                            "iam us-gov-west-1",
		"route53.amazonaws.com.cn":                            "route53 cn-northwest-1",
		"id.appsync-api.eu-central-1.amazonaws.com":           "appsync eu-central-1",
		"runtime.sagemaker.us-east-2.amazonaws.com":           "sagemaker us-east-2",
		"b.store.test/k":                                      "s3 eu-north-1",
		"mail.test/ses/v2":                                    "ses eu-north-1",
		"mail.test/other":                                     "execute-api eu-north-1",
	} {
		parsed, _ := url.Parse("https://" + address)
		if got := aws.scope(parsed); got.service+" "+got.region != want {
			t.Errorf("%s: got %v, want %s", address, got, want)
		}
	}
}

// The expected signature is worked out here step by step, apart from the signer.
func TestAWSSignatureCoversQueryBodyAndToken(t *testing.T) {
	address, _ := url.Parse("https://email.eu-west-1.amazonaws.com/v2/email?b=x+y&a=1")
	aws := AWS{item.NewObject(4).SetText("accessKeyId", "ID").SetText("secretAccessKey", "secret").
		Set("temporaryCredentials", item.Bool(true)).SetText("sessionToken", "session")}
	header, err := aws.sign(&Request{Method: http.MethodPost, URL: address, Body: []byte("{}"), Header: http.Header{"Content-Type": {"application/json"}}}, aws.scope(address), time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))

	const scope, signed = "20300102/eu-west-1/ses/aws4_request", "content-type;host;x-amz-date;x-amz-security-token"
	canonical := fmt.Sprintf("POST\n/v2/email\na=1&b=x%%20y\ncontent-type:application/json\nhost:%s\nx-amz-date:20300102T030405Z\nx-amz-security-token:session\n\n%s\n%x",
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

// The signatures are those that botocore 1.43 gives for the address that is sent.
func TestAWSSignaturesMatchThoseOfItsOwnSDK(t *testing.T) {
	aws := AWS{item.NewObject(2).SetText("accessKeyId", "ID").SetText("secretAccessKey", "secret")}
	for _, c := range []struct{ service, written, sent, note, signature string }{
		{
			"b.s3", "/year=2030/report+(1) é$&,;:@!*'.csv", "/year%3D2030/report%20%281%29%20%C3%A9%24%26%2C%3B%3A%40%21%2A%27.csv", "",
			"2521e799e149414f64e96c5fab6db46123deb838dfb217550172f306c70f8821",
		},
		{"b.s3", "/a/%2fb/?prefix=a;b&acl=", "/a//b/?prefix=a%3Bb&acl=", "two   spaces", "9cad19b162b18b2c3ec9d42595ce9024412098801cd1064899c54e8a7ad75dc8"},
		{
			"lambda", "/2015-03-31/functions/arn%3Aaws%3Alambda/invocations", "/2015-03-31/functions/arn%3Aaws%3Alambda/invocations", "",
			"a61b87f164163ec556073295b56a0c26a9c266018d765bb6371845dcd39971a8",
		},
		{"id.execute-api", "/prod//a=b/", "/prod//a=b/", "", "8f56e741c2b573ea305f2ec248823d432011965bc7f5e53218f34ffa2875c96c"},
	} {
		address, _ := wire.ParseURL("https://"+c.service+".eu-west-1.amazonaws.com"+c.written, nil)
		scope := aws.scope(address)
		request := &Request{Method: http.MethodPut, URL: scope.unambiguous(address), Body: []byte("{}")}
		if c.note != "" {
			request.Header = http.Header{"X-Amz-Meta-Note": {c.note}}
		}
		header, err := aws.sign(request, scope, time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
		if err != nil || request.URL.RequestURI() != c.sent || !strings.HasSuffix(header.Get("Authorization"), "Signature="+c.signature) {
			t.Errorf("%s was sent as %s with %v (%v)", c.written, request.URL.RequestURI(), header, err)
		}
	}
}
