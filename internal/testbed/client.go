package testbed

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

// Client calls a scheduler. Its methods fail the test on an answer that they do not expect.
type Client struct {
	T   testing.TB
	URL string
}

// With returns the client for use in another test, such as a subtest.
func (c Client) With(t testing.TB) Client { return Client{t, c.URL} }

// Reply is an HTTP answer.
type Reply struct {
	Status int
	Header http.Header
	Text   string
}

// JSON returns the body, or nil if it is not JSON.
func (r Reply) JSON() item.Value {
	value, _ := item.Parse(r.Text)
	return value
}

// Try sends a request to a path or a whole URL. Headers are names and values in turn.
func (c Client) Try(method, path, body string, headers ...string) (Reply, error) {
	if strings.HasPrefix(path, "/") {
		path = c.URL + path
	}
	request, err := http.NewRequest(method, path, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	client := http.Client{Timeout: 2 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, string(text)}, err
}

// Send is Try for a request that must get an answer.
func (c Client) Send(method, path, body string, headers ...string) Reply {
	c.T.Helper()
	reply, err := c.Try(method, path, body, headers...)
	if err != nil {
		c.T.Fatalf("%s %s: %v", method, path, err)
	}
	return reply
}

// Ask calls a path under /api/v1/ with the key.
func (c Client) Ask(method, path, body string) Reply {
	c.T.Helper()
	return c.Send(method, "/api/v1/"+path, body, "X-N8N-API-KEY", Key)
}

// API is Ask for a call that must succeed.
func (c Client) API(method, path, body string) *item.Object {
	c.T.Helper()
	reply := c.Ask(method, path, body)
	if reply.Status >= http.StatusMultipleChoices {
		c.T.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Text)
	}
	return item.AsObject(reply.JSON())
}

// Deploy creates and publishes a workflow, and returns its id.
func (c Client) Deploy(workflow string) string {
	c.T.Helper()
	id := c.API(http.MethodPost, "workflows", workflow).Text("id")
	c.API(http.MethodPost, "workflows/"+id+"/activate", "")
	return id
}

// List follows a list's cursor to its end. The path has a query.
func (c Client) List(path string) []*item.Object {
	c.T.Helper()
	var rows []*item.Object
	for cursor := ""; ; {
		page := c.API(http.MethodGet, path+cursor, "")
		for _, row := range item.AsArray(page.Get("data")) {
			rows = append(rows, item.AsObject(row))
		}
		if page.Text("nextCursor") == "" {
			return rows
		}
		cursor = "&cursor=" + url.QueryEscape(page.Text("nextCursor"))
	}
}

// Ended waits until a workflow has at least count executions, all ended, and returns them with their data, oldest first.
func (c Client) Ended(workflowID string, count int) []*item.Object {
	c.T.Helper()
	var rows []*item.Object
	Eventually(c.T, "the workflow's executions to end", func() bool {
		rows = c.List("executions?status=running&workflowId=" + workflowID)
		rows = append(rows, c.List("executions?includeData=true&workflowId="+workflowID)...)
		return len(rows) >= count && !slices.ContainsFunc(rows, func(row *item.Object) bool {
			return !client.Status(row.Text("status")).Ended()
		})
	})
	slices.Reverse(rows)
	return rows
}

// Eventually waits for something that only asking can tell, and fails the test if it takes over three minutes.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute) // the race detector slows scripts twentyfold, and many share two processors
	for pause := 2 * time.Millisecond; !happened(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}
