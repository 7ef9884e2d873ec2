package hook

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// receiver is a compiled Webhook node, or the webhook of a Wait node.
type receiver struct {
	methods         []string
	mode            node.AnswerMode
	authentication  string
	statusInOptions bool
}

// refusal is the reason to turn a call away.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func newReceiver(config *node.Config, authenticationPath string) (*receiver, error) {
	for _, path := range []string{"httpMethod", "responseMode", authenticationPath} {
		if config.Param(path).Dynamic() {
			return nil, node.Unsupported("an expression in %s", path)
		}
	}
	r := &receiver{authentication: config.Literal(authenticationPath), methods: strings.Split(config.Literal("httpMethod"), ",")}
	for _, method := range r.methods {
		if !slices.Contains([]string{"DELETE", "GET", "HEAD", "PATCH", "POST", "PUT"}, method) {
			return nil, fmt.Errorf("a webhook cannot take the method %q", method)
		}
	}
	switch config.Literal("responseMode") {
	case "lastNode":
		r.mode = node.FromLastNode
	case "responseNode":
		r.mode = node.FromRespondNode
	}
	return r, nil
}

func (r *receiver) webhook(path string) *node.Webhook {
	return &node.Webhook{Methods: r.methods, Path: path, Mode: r.mode, Accept: r.accept, Answer: r.answer}
}

func (r *receiver) accept(c *node.Context, call *node.Call) node.Admission {
	header := r.corsHeaders(c, call.Request)
	if call.Request.Method == http.MethodOptions {
		return node.Admission{Response: node.Response{Status: http.StatusNoContent, Header: header}}
	}
	admission, err := r.admit(c, call)
	if c.Err() != nil {
		err = c.Err()
	}
	if err != nil {
		admission = node.Admission{Response: refusalResponse(err)}
	}
	// The workflow's own headers win over those for CORS.
	maps.Copy(header, admission.Response.Header)
	admission.Response.Header = header
	return admission
}

func (r *receiver) admit(c *node.Context, call *node.Call) (node.Admission, error) {
	request := call.Request
	caller, err := identify(c, r.authentication, call)
	if err != nil {
		return node.Admission{}, err
	}
	secrets, err := secretsOf(request, caller.header)
	if err != nil {
		return node.Admission{}, err
	}
	body, files, err := readBody(c, request)
	if err != nil {
		return node.Admission{}, err
	}
	received := item.Item{JSON: describeCall(c, call, body, caller.claims), Files: files}
	c.Inputs = [][]item.Item{{received}}
	if c.Config.Param("options.onlyRunIf").Dynamic() && !c.Bool("options.onlyRunIf") {
		return node.Admission{Response: messageResponse(http.StatusOK, "Webhook call received")}, nil
	}
	response, err := r.acknowledge(c)
	return node.Admission{
		Items:    c.Inputs[0],
		Output:   max(slices.Index(r.methods, request.Method), 0),
		Secrets:  secrets,
		Response: response,
	}, err
}

func describeCall(c *node.Context, call *node.Call, body item.Value, claims item.Value) *item.Object {
	request := call.Request
	headers := item.NewObject(len(request.Header)+1).SetText("host", request.Host)
	mode := "production"
	if c.Manual {
		mode = "test"
	}
	object := item.NewObject(7).
		Set("headers", wire.AddHeaders(headers, request.Header)).
		Set("params", call.Params.Clone()).
		Set("query", wire.ParseQuery(request.URL.RawQuery))
	if body != nil {
		object.Set("body", body)
	}
	object.SetText("webhookUrl", call.URL).SetText("executionMode", mode)
	if claims != nil {
		object.Set("jwtPayload", claims)
	}
	return object
}

func refusalResponse(err error) node.Response {
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		refused = &refusal{http.StatusInternalServerError, "the webhook is not set up correctly: " + err.Error()}
	}
	response := messageResponse(refused.status, refused.message)
	if refused.status == http.StatusUnauthorized {
		response.Header.Set("WWW-Authenticate", `Basic realm="Webhook"`)
	}
	return response
}

func messageResponse(status int, message string) node.Response {
	body := item.AppendJSON(nil, item.NewObject(1).SetText("message", message))
	return node.Response{Status: status, Header: http.Header{"Content-Type": {jsonType}}, Body: body}
}

// preflightSeconds is how long a browser may remember the answer to a preflight.
const preflightSeconds = 300

func (r *receiver) corsHeaders(c *node.Context, request *http.Request) http.Header {
	header := http.Header{}
	origin := request.Header.Get("Origin")
	if origin == "" {
		return header
	}
	allowed := splitList(c.Text("options.allowedOrigins"))
	if len(allowed) > 0 && !slices.Contains(allowed, "*") && !slices.Contains(allowed, origin) {
		// Naming another origin makes the browser refuse, and tell its user why.
		origin = allowed[0]
	}
	header.Set("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Allow-Methods", "OPTIONS, "+strings.Join(slices.Sorted(slices.Values(r.methods)), ", "))
	if request.Method == http.MethodOptions {
		header.Set("Access-Control-Max-Age", strconv.Itoa(preflightSeconds))
		if asked := request.Header.Get("Access-Control-Request-Headers"); asked != "" {
			header.Set("Access-Control-Allow-Headers", asked)
		}
	}
	return header
}

func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
