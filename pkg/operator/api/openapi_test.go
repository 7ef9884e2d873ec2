package api_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator/api"
)

// validator checks every answer, and every request that succeeds, against the description that the server gives.
type validator struct {
	t    *testing.T
	spec *openapi3.T
	mux  *http.ServeMux
	// succeeded holds the routes that have answered 200.
	succeeded sync.Map
}

func newValidator(t *testing.T, served testbed.Served) *validator {
	v := &validator{t: t, mux: http.NewServeMux()}
	v.spec = must(openapi3.NewLoader().LoadFromData([]byte(served.Ask(http.MethodGet, "openapi.yml", "").Text)))
	for _, schema := range v.spec.Components.Schemas { // so that a field that is not described fails
		if open := &schema.Value.AdditionalProperties; len(schema.Value.Properties) > 0 && open.Has == nil {
			open.Has = new(false)
		}
	}
	for _, route := range v.routes() {
		v.mux.Handle(strings.Replace(route, " ", " "+client.Prefix, 1), http.NotFoundHandler())
	}
	return v
}

func (v *validator) routes() (routes []string) {
	for path, described := range v.spec.Paths.Map() {
		for method := range described.Operations() {
			routes = append(routes, method+" "+path)
		}
	}
	slices.Sort(routes)
	return routes
}

func (v *validator) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	_, pattern := v.mux.Handler(request)
	if err != nil || pattern == "" {
		return response, err
	}
	_, path, _ := strings.Cut(pattern, client.Prefix)
	described := v.spec.Paths.Value(path)
	input := &openapi3filter.RequestValidationInput{
		Request: request.Clone(request.Context()), PathParams: map[string]string{},
		Route:   &routers.Route{Spec: v.spec, Path: path, PathItem: described, Method: request.Method, Operation: described.GetOperation(request.Method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	for i, segment := range strings.Split(client.Prefix+path, "/") {
		input.PathParams[strings.Trim(segment, "{}")] = strings.Split(request.URL.Path, "/")[i]
	}
	if response.StatusCode == http.StatusOK {
		v.succeeded.Store(request.Method+" "+path, true)
		if request.GetBody != nil {
			input.Request.Body = must(request.GetBody())
		}
		if err := openapi3filter.ValidateRequest(request.Context(), input); err != nil {
			v.t.Errorf("the request to %s: %v", pattern, err)
		}
	}
	body := must(io.ReadAll(response.Body))
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	answer := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: response.StatusCode, Header: response.Header}
	if err := openapi3filter.ValidateResponse(request.Context(), answer.SetBodyBytes(body)); err != nil {
		v.t.Errorf("the answer to %s: %.300v", pattern, err)
	}
	return response, nil
}

// checked sends a request through the validator, and returns the answer, which must have the status.
func (b *bed) checked(method, path, body string, status int) *item.Object {
	b.t.Helper()
	request := must(http.NewRequestWithContext(b.t.Context(), method, b.URL+client.Prefix+"/"+path, strings.NewReader(body)))
	request.Header.Set(client.KeyHeader, testbed.Key)
	request.Header.Set("Content-Type", "application/json")
	response, err := b.validator.RoundTrip(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body)))
	answer, _ := item.Parse(text)
	if response.StatusCode != status || status != http.StatusOK && item.AsObject(answer).Text("message") == "" {
		b.t.Fatalf("%s %s: got %d %s, want %d", method, path, response.StatusCode, text, status)
	}
	return item.AsObject(answer)
}

func (b *bed) ok(method, path, body string) *item.Object {
	b.t.Helper()
	return b.checked(method, path, body, http.StatusOK)
}

// covers fails the test unless it has had a good answer from every route under the prefixes.
func (b *bed) covers(prefixes ...string) {
	b.t.Helper()
	for _, route := range api.Routes() {
		_, seen := b.validator.succeeded.Load(route)
		if !seen && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.Contains(route, " "+prefix) }) {
			b.t.Errorf("%s was not tried", route)
		}
	}
}

func TestTheDescriptionIsValidAndHasEveryRoute(t *testing.T) {
	b := newBed(t)
	if err := b.validator.spec.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	equal(t, "the routes", b.validator.routes(), api.Routes())
}

func TestEveryRouteNeedsTheKey(t *testing.T) {
	b := newBed(t)
	for _, route := range api.Routes() {
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(route), " ")
		equal(t, route, b.Send(method, client.Prefix+path, "", client.KeyHeader, "wrong").Status, http.StatusUnauthorized)
	}
}
