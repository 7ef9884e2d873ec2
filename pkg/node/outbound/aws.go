package outbound

import (
	"context"
	"crypto/sha256"
	"maps"
	"net/http"
	"net/url"
	"path"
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
	scope := aws.scope(c.request.URL)
	response, failure := c.signedFor(ctx, aws, scope)
	if failure != nil || response.Status != http.StatusBadRequest {
		return response, failure
	}
	// Not every host of S3 names the bucket's region, but its refusal does.
	if region := response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != scope.region {
		return c.signedFor(ctx, aws, awsScope{scope.service, region})
	}
	return response, nil
}

func (c *call) signedFor(ctx context.Context, aws *AWS, scope awsScope) (*Response, *fault.Error) {
	c.request.URL = scope.unambiguous(c.request.URL)
	header, err := aws.sign(&c.request, scope, time.Now())
	if err != nil {
		return nil, coded("ERR_AWS_SIGNATURE", fault.Unsent, "the call to %s cannot be signed: %v", c.request.URL.Host, err)
	}
	c.request.Credential.Header = header
	return c.exchange(ctx, "")
}

// sign returns the headers that the signature adds.
func (a *AWS) sign(r *Request, scope awsScope, now time.Time) (http.Header, error) {
	keys := credentials.Credentials{AccessKeyID: strings.TrimSpace(a.Data.Text("accessKeyId")), SecretAccessKey: strings.TrimSpace(a.Data.Text("secretAccessKey"))}
	if item.Truthy(a.Data.Get("temporaryCredentials")) {
		keys.SessionToken = strings.TrimSpace(a.Data.Text("sessionToken"))
	}
	request := &http.Request{Method: r.Method, URL: scope.canonical(r.URL), Host: r.Header.Get("Host"), Header: http.Header{}}
	for name, values := range r.Header {
		for _, value := range values {
			request.Header.Add(name, strings.Join(strings.Fields(value), " "))
		}
	}
	payload := sha256.Sum256(r.Body)
	err := sigv4.New(func(options *v4.SignerOptions) {
		options.HeaderRules = signedHeaders{}
		options.DisableDoublePathEscape, options.AddPayloadHashHeader = scope.holdsObjects(), scope.holdsObjects() || scope.service == "aoss"
	}).SignRequest(&sigv4.SignRequestInput{Request: request, PayloadHash: payload[:], Credentials: keys, Service: scope.service, Region: scope.region, Time: now})
	maps.DeleteFunc(request.Header, func(name string, _ []string) bool {
		return !slices.Contains([]string{"Authorization", "X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Content-Sha256"}, name)
	})
	return request.Header, err
}

// signedHeaders adds those that describe the body to the signer's own choice, as n8n and Amazon's SDKs do.
type signedHeaders struct{}

func (signedHeaders) IsSigned(name string) bool {
	return name == "host" || name == "content-type" || name == "content-md5" || strings.HasPrefix(name, "x-amz-")
}

// holdsObjects is true of S3 and its variants, where a path is an object's key.
func (s awsScope) holdsObjects() bool {
	return s.service == "s3" || strings.HasPrefix(s.service, "s3-")
}

// unambiguous returns the address to send, which the signer and the service cannot read differently.
// S3 checks the signature against its own spelling of the key, in which only unreserved characters are bare.
func (s awsScope) unambiguous(address *url.URL) *url.URL {
	sent := *address
	// The signer would leave out a parameter that holds a semicolon.
	sent.RawQuery = strings.ReplaceAll(sent.RawQuery, ";", "%3B")
	if !s.holdsObjects() {
		return &sent
	}
	if awsHost.MatchString(sent.Hostname()) { // Amazon's S3, unlike others, reads a bare plus as a space
		sent.Path, _ = url.QueryUnescape(sent.EscapedPath())
	}
	sent.RawPath = strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(sent.Path))
	return &sent
}

// canonical returns the address to sign. Every service but S3 drops a path's empty segments first.
func (s awsScope) canonical(address *url.URL) *url.URL {
	escaped := address.EscapedPath()
	if s.holdsObjects() || !strings.Contains(escaped, "//") {
		return address
	}
	signed := *address
	signed.RawPath = path.Clean(escaped)
	if signed.RawPath != "/" && strings.HasSuffix(escaped, "/") {
		signed.RawPath += "/"
	}
	signed.Path, _ = url.PathUnescape(signed.RawPath) // EscapedPath gives only valid escapes
	return &signed
}
