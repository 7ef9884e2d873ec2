package request

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
)

const (
	paging = "options.pagination.pagination."
	// mostIdenticalPages is where pagination that makes no progress is stopped.
	mostIdenticalPages = 5
)

func paginationParameters() []node.Parameter {
	return []node.Parameter{
		{
			Path: paging + "paginationMode", Doc: "How the next page is asked for. Expressions here see `$request`, `$response` and `$pageCount`.",
			Default: item.String("updateAParameterInEachRequest"), Choices: []string{"off", "updateAParameterInEachRequest", "responseContainsNextURL"},
		},
		{Path: paging + "nextURL", Doc: "The next page's address. Pagination ends when it is empty, or fails if the complete expression says that there is more."},
		{Path: paging + "parameters.parameters", Doc: "What changes for each page: a `name`, a `value`, and a `type` of `qs`, `headers` or `body`. An object is merged into what the request has."},
		{
			Path: paging + "paginationCompleteWhen", Doc: "What marks the last page.",
			Default: item.String("responseIsEmpty"), Choices: []string{"responseIsEmpty", "receiveSpecificStatusCodes", "other"},
		},
		{Path: paging + "statusCodesWhenComplete", Doc: "The last page's statuses, with commas between them."},
		{Path: paging + "completeExpression", Doc: "Under `other`, an expression that is true for the last page."},
		{Path: paging + "limitPagesFetched", Doc: "Stops after `maxRequests` pages."},
		{Path: paging + "maxRequests", Doc: "The most pages to fetch.", Default: item.Number(100)},
		{Path: paging + "requestInterval", Doc: "Milliseconds between pages."},
	}
}

// pager walks one item's pages.
type pager struct {
	c *node.Context
	// first is the request as the node's own parameters give it.
	first *draft
	// at is the address of the latest page, and nil before the first.
	at *url.URL
	// home is the origin that the workflow chose, and that credentials are for.
	home *url.URL

	pages, bytes, identical int
	lastBody                []byte
}

// paginate fetches pages, each as an operation of its own, so that a retry starts at the page that failed.
func (n *caller) paginate(c *node.Context, first *draft, how reading) error {
	p := &pager{c: c, first: first, home: first.URL}
	p.expose(item.NewObject(0))
	first.AlsoAccept = finalStatuses(c)
	if p.endsByExpression() && c.Config.Literal(paging+"completeExpression") == "" {
		return errors.New("pagination has no complete expression")
	}
	for {
		page, err := p.next()
		if page == nil || err != nil {
			return err
		}
		if err := p.pause(); err != nil {
			return err
		}
		response, err := page.send(c, n.client)
		if err != nil {
			return err
		}
		if response == nil {
			c.Emit(item.Empty())
			return nil
		}
		body, err := how.decode(c.Ctx, response)
		if err != nil {
			return err
		}
		if body == nil && how.format.of(response) == asText {
			body = item.String("")
		}
		how.emit(c, page.URL, response, body)
		p.at, p.pages = page.URL, p.pages+1
		p.expose(item.NewObject(3).Set("body", body).Set("headers", response.Headers()).Set("statusCode", item.Number(response.Status)))
		if p.complete(response, body) {
			return nil
		}
		if err := p.checkProgress(response); err != nil {
			return err
		}
	}
}

// expose sets the variables of pagination's expressions.
func (p *pager) expose(response *item.Object) {
	request := item.NewObject(6).
		Set("body", p.first.body.value).
		Set("headers", wire.AddHeaders(item.NewObject(0), p.first.Header)).
		SetText("method", p.first.Method).
		SetText("uri", p.first.URL.String()).SetText("url", p.first.URL.String()).
		Set("qs", p.first.query.Clone())
	p.c.Extra = item.NewObject(3).Set("$request", request).Set("$response", response).Set("$pageCount", item.Number(p.pages))
}

func (p *pager) endsByExpression() bool { return p.c.Text(paging+"paginationCompleteWhen") == "other" }

func finalStatuses(c *node.Context) []int {
	if c.Text(paging+"paginationCompleteWhen") != "receiveSpecificStatusCodes" {
		return nil
	}
	var statuses []int
	for text := range strings.SplitSeq(c.Text(paging+"statusCodesWhenComplete"), ",") {
		status, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			c.Fail(fmt.Errorf("pagination's status codes must be numbers, not %q", text))
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// next returns the request for the next page, or nil if there is none.
func (p *pager) next() (*draft, error) {
	page := *p.first
	page.Header = page.Header.Clone()
	if p.c.Text(paging+"paginationMode") != "responseContainsNextURL" {
		return &page, updateParameters(p.c, &page)
	}
	link := p.c.Value(paging + "nextURL")
	switch {
	case item.Truthy(link):
	case p.pages == 0:
		return &page, nil
	case p.endsByExpression():
		return nil, fmt.Errorf("page %d gave no next URL, though the complete expression says that there are more pages", p.pages)
	default:
		return nil, nil
	}
	var err error
	if page.URL, err = wire.ParseURL(item.Text(link), p.at); err != nil {
		if p.pages == 0 {
			// Before there is a response, a link made from one is only a fragment.
			page.URL = p.first.URL
			return &page, nil
		}
		return nil, fmt.Errorf("the link to page %d is unusable: %w", p.pages+1, err)
	}
	page.query = without(page.query, wire.ParseForm(page.URL.RawQuery))
	if !outbound.SameOrigin(p.home, page.URL) {
		page.Anonymize()
		page.query, page.secretFields = nil, nil
	}
	return &page, nil
}

func updateParameters(c *node.Context, page *draft) error {
	changes := item.AsArray(c.Value(paging + "parameters.parameters"))
	if len(changes) == 0 {
		c.Fail(errors.New("pagination has no parameter to update"))
	}
	query, body := item.NewObject(0), item.NewObject(0)
	for _, change := range changes {
		name, value := readPair(change)
		if name == "" {
			return errors.New("a pagination parameter has no name")
		}
		if value == nil {
			continue
		}
		switch item.AsObject(change).Text("type") {
		case "headers":
			c.Fail(setHeaders(page.Header, item.NewObject(1).Set(name, value)))
		case "body":
			body.Set(name, value)
		default:
			query.Set(name, value)
		}
	}
	page.query = deeply.Merge(page.query, query)
	if body.Len() > 0 {
		var err error
		page.body, err = page.body.merged(body, c.Node.Version >= 4 && page.body.isJSON(page.Header.Get("Content-Type")))
		c.Fail(err)
	}
	return c.Err()
}

func (p *pager) pause() error {
	interval := milliseconds(p.c.Int(paging + "requestInterval"))
	if p.pages == 0 || interval == 0 {
		return nil
	}
	_, err := p.c.Host.Wait(node.Wait{Until: p.c.World.Now().Add(interval)})
	return err
}

func (p *pager) complete(response *outbound.Response, body item.Value) bool {
	if p.c.Bool(paging+"limitPagesFetched") && p.pages >= p.c.Int(paging+"maxRequests") {
		return true
	}
	switch p.c.Text(paging + "paginationCompleteWhen") {
	case "receiveSpecificStatusCodes":
		return slices.Contains(p.first.AlsoAccept, response.Status)
	case "other":
		return p.c.Bool(paging + "completeExpression")
	}
	if array, ok := body.(item.Array); ok {
		return len(array) == 0
	}
	return len(response.Body) == 0 || body != nil && !item.Truthy(body)
}

func (p *pager) checkProgress(response *outbound.Response) error {
	if !bytes.Equal(response.Body, p.lastBody) {
		p.identical = 0
	}
	p.lastBody, p.identical, p.bytes = response.Body, p.identical+1, p.bytes+len(response.Body)
	switch limits := p.c.Limits; {
	case p.identical >= mostIdenticalPages:
		return fmt.Errorf("pagination was stopped because %d pages in a row were identical", p.identical)
	case p.bytes > limits.ExecutionBytes:
		return fault.Fatal(fault.Limit, "the pages hold more than the limit of %d bytes for one execution", limits.ExecutionBytes)
	case p.pages >= limits.NodeRuns:
		return fault.Fatal(fault.Limit, "pagination reached the limit of %d pages", limits.NodeRuns)
	}
	return p.c.Ctx.Err()
}
