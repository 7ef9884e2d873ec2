// Package alert holds the nodes that reach a person through a service's HTTP API.
//
// Items are sent one after another, so that messages arrive in order.
package alert

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// Specs returns the family's node types.
func Specs() []node.Spec {
	client := &pacedClient{limited: map[route]*line{}}
	return []node.Spec{slack{client}.spec(), pagerDuty{client}.spec(), telegram{client}.spec(), discord{client}.spec()}
}

const (
	timeout = time.Minute

	markupDoc = "what an expression gives is escaped, unless the node's notes say `belay:raw`, and is shortened if the message would pass the service's limit. "
)

// endpoint returns the address of a path below a credential's baseUrl, or else below the service's own.
func endpoint(c *node.Context, credential *item.Object, usual, path string) *url.URL {
	return parseURL(c, strings.TrimRight(cmp.Or(credential.Text("baseUrl"), usual), "/")+path)
}

// parseURL reports through c.Fail, and never returns nil.
func parseURL(c *node.Context, text string) *url.URL {
	address, err := wire.ParseURL(text, nil)
	if err != nil {
		c.Fail(fmt.Errorf("the service's address is unusable: %w", err))
		return &url.URL{}
	}
	return address
}

// post describes a call with a JSON body. It follows no redirect.
func post(address *url.URL, authorization string, body *item.Object) *outbound.Request {
	request := &outbound.Request{
		Method: http.MethodPost, URL: address, Body: item.AppendJSON(nil, body), Timeout: timeout, ParsedErrors: true,
		Header: http.Header{"Content-Type": {"application/json; charset=utf-8"}, "Accept": {"application/json"}},
	}
	if authorization != "" {
		request.Credential.Header = http.Header{"Authorization": {wire.HeaderValue(authorization)}}
	}
	return request
}

// send returns the object that the service answered with, which is empty if there is none.
func send(c *node.Context, client *pacedClient, request *outbound.Request) (*item.Object, error) {
	response, err := client.do(c, request)
	if response == nil {
		return item.NewObject(0), err
	}
	return cmp.Or(item.AsObject(response.Loose()), item.NewObject(0)), nil
}

// reword puts the service's own complaint in a failure's message. As in n8n, the failed item's `error` is then text.
func reword(failure *fault.Error, service, complaint string) *fault.Error {
	if complaint != "" {
		failure.Message = service + " answered: " + complaint
	}
	failure.Detail = nil
	return failure
}

// foreignAnswer is the failure for a 2xx that the service cannot have written, such as a proxy's page.
func foreignAnswer(service string, response *outbound.Response) *fault.Error {
	failure := fault.New("ERR_BAD_RESPONSE", "the answer with status %d is not one that %s gives", response.Status, service)
	failure.Delivery = fault.InDoubt
	return failure
}

// awaitAtLeast lengthens a failure's delay to a number of seconds that the service gave.
func awaitAtLeast(failure *fault.Error, given item.Value) {
	failure.RetryAfter = max(failure.RetryAfter, seconds(given))
}

// seconds gives 0 for anything but a positive number.
func seconds(given item.Value) time.Duration {
	if n := field.Number(given); n > 0 {
		return time.Duration(min(n, 1<<25) * float64(time.Second))
	}
	return 0
}

// located returns a parameter that the editor may hold as a resource locator.
func located(c *node.Context, path string) string {
	return strings.TrimSpace(cmp.Or(c.Text(path+".value"), plain(c.Value(path))))
}

func plain(value item.Value) string {
	if field.IsComposite(value) {
		return ""
	}
	return item.Text(value)
}

// required fails the item if a parameter's value is blank.
func required(c *node.Context, name, value string) string {
	if strings.TrimSpace(value) == "" {
		c.Fail(fmt.Errorf("parameter %s is empty", name))
	}
	return value
}

// copyGiven sets those of an object's fields that have a value.
func copyGiven(to, from *item.Object, keys ...string) *item.Object {
	for _, key := range keys {
		if value := from.Get(key); !item.IsMissing(value) && value != item.String("") {
			to.Set(key, value)
		}
	}
	return to
}

func choice(path, doc, usual string, choices ...string) node.Parameter {
	return node.Parameter{Path: path, Doc: doc, Default: item.String(usual), Choices: choices}
}

// only refuses every operation but one, also where an expression or n8n's default chooses it.
func only(config *node.Config, resource, operation string) error {
	if got := config.Literal("resource"); got != resource {
		return node.Unsupported("resource %q", got)
	}
	if got := config.Literal("operation"); got != operation {
		return node.Unsupported("operation %q", got)
	}
	return nil
}
