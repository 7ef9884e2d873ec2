package outbound

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// AWS is a credential of type aws, which signs requests with Signature Version 4.
type AWS struct{ Data *item.Object }

// signed signs each try and each hop anew, since a signature covers the time and the address.
func (c *call) signed(ctx context.Context, aws *AWS) (*Response, *fault.Error) {
	header, err := aws.sign(&c.request, time.Now())
	if err != nil {
		return nil, coded("ERR_AWS_SIGNATURE", fault.Unsent, "the call to %s cannot be signed: %v", c.request.URL.Host, err)
	}
	c.request.Credential.Header = header
	return c.exchange(ctx, "")
}

// sign returns the headers that the signature adds.
func (a *AWS) sign(r *Request, now time.Time) (http.Header, error) {
	keys := credentials.Credentials{AccessKeyID: strings.TrimSpace(a.Data.Text("accessKeyId")), SecretAccessKey: strings.TrimSpace(a.Data.Text("secretAccessKey"))}
	if item.Truthy(a.Data.Get("temporaryCredentials")) {
		keys.SessionToken = strings.TrimSpace(a.Data.Text("sessionToken"))
	}
	service, region := a.scope(r.URL)
	request := &http.Request{Method: r.Method, URL: r.URL, Host: r.Header.Get("Host"), Header: http.Header{}}
	maps.Copy(request.Header, r.Header)
	payload := sha256.Sum256(r.Body)
	err := sigv4.New(func(options *v4.SignerOptions) {
		options.DisableDoublePathEscape, options.AddPayloadHashHeader = service == "s3", service == "s3" || service == "aoss"
	}).SignRequest(&sigv4.SignRequestInput{Request: request, PayloadHash: payload[:], Credentials: keys, Service: service, Region: region, Time: now})
	maps.DeleteFunc(request.Header, func(name string, _ []string) bool {
		return !slices.Contains([]string{"Authorization", "X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Content-Sha256"}, name)
	})
	return request.Header, err
}

var (
	awsHost   = regexp.MustCompile(`^(.+?)(\.vpce)?\.(amazonaws\.com(\.cn)?|api\.aws|on\.aws)$`)
	awsRegion = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
)

// scope reads the service and region from a custom endpoint or from the host's
// name. Any other host is taken for a custom domain of API Gateway.
func (a *AWS) scope(address *url.URL) (service, region string) {
	region = cmp.Or(a.Data.Text("region"), "us-east-1")
	for name, value := range a.Data.All() {
		if service, ok := strings.CutSuffix(name, "Endpoint"); ok && item.Truthy(a.Data.Get("customEndpoints")) {
			endpoint, err := url.Parse(strings.ReplaceAll(item.Text(value), "{region}", region))
			if err == nil && endpoint.Host == address.Host && strings.HasPrefix(address.Path, strings.TrimSuffix(endpoint.Path, "/")) {
				return strings.TrimSuffix(service, "Runtime"), region
			}
		}
	}
	match := awsHost.FindStringSubmatch(address.Hostname())
	if match == nil {
		return "execute-api", region
	}
	service, region = "execute-api", "us-east-1" // a host that names no region is a global one
	for label := range strings.SplitSeq(match[1], ".") {
		// The service is the last label that is not a region, as in bucket.s3.eu-west-1 and domain.eu-west-1.es.
		if awsRegion.MatchString(label) {
			region = label
		} else if label != "dualstack" {
			service = strings.TrimSuffix(label, "-fips")
		}
	}
	signedAs := map[string]string{"email": "ses", "lambda-url": "lambda", "bedrock-runtime": "bedrock", "bedrock-agent": "bedrock", "bedrock-agent-runtime": "bedrock"}
	return cmp.Or(signedAs[service], service), region
}
