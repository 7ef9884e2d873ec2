// Package stored opens data folders that earlier releases wrote. Each must open, whole, for good.
//
// A release that changes the format adds its folders, and leaves the others as they are:
//
//	go test ./test/stored -write
//	go test ./test/stored -run UnderWay -programs $PWD/bin -format N
package stored

import (
	"cmp"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

var write = flag.Bool("write", false, "write the folder for the present format")

const token = "token-of-the-stored-credential"

// linkFile holds the resume URL of the waiting execution. Format 1 has it in history instead.
const linkFile = "resume-url.txt"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve keeps history for good, so that the folder does not age.
func serve(t *testing.T, dir string) (testbed.Served, testbed.Upstream) {
	return testbed.Serve(t, func(o *server.Options) { o.DataDir, o.History.Age = dir, 0 }), testbed.NewUpstream(t)
}

// writeFolder stores a success, a dead letter and a waiting execution, with a credential and a variable.
func writeFolder(t *testing.T, path string) {
	dir := t.TempDir()
	s, api := serve(t, dir)
	s.API(http.MethodPost, "credentials", `{"name":"Shop","type":"httpBearerAuth","data":{"token":"`+token+`"}}`)
	s.API(http.MethodPost, "variables", `{"key":"api","value":"`+api.URL+`"}`)
	charge := sketch.New("Charge", "httpRequest", 4.2, `{"method":"POST","url":"={{ $vars.api }}/flaky/0?id={{ $json.id }}&fail={{ $json.fail }}",
		"authentication":"genericCredentialType","genericAuthType":"httpBearerAuth"}`).With(`{"credentials":{"httpBearerAuth":{"name":"Shop"}}}`)
	orders := s.Deploy(sketch.Series(sketch.Webhook("orders", "lastNode"), sketch.Rows(), charge).JSON())
	s.Deploy(sketch.Series(sketch.Webhook("approval", "lastNode"), sketch.Code("Ask", "return [{ url: $execution.resumeUrl, order: $json.body }];"),
		sketch.New("Pause", "wait", 1.1, `{"resume":"webhook","responseMode":"lastNode"}`), sketch.Code("Approved", "return [{ order: $('Ask').first().json.order.id }];")).JSON())
	s.Send(http.MethodPost, "/webhook/orders", `{"rows":[{"id":1,"fail":0}]}`)
	s.Send(http.MethodPost, "/webhook/orders", `{"rows":[{"id":2,"fail":1}]}`)
	// History masks the link, and a Wait for a call answers its caller with the items so far.
	order := `{"id":3,"note":"` + strings.Repeat("x", 2000) + `"}` // so large that it is stored as an inherited field
	link := item.AsObject(s.Send(http.MethodPost, "/webhook/approval", order).JSON()).Text("url")
	check(t, os.WriteFile(filepath.Join(dir, linkFile), []byte(link), 0o600))
	s.Ended(orders, 2)
	testbed.Eventually(t, "the dead letter", func() bool { return len(s.List("dead-letters?limit=10")) == 1 })
	s.Server.Shutdown(t.Context())
	pack(t, dir, path)
}

func TestEveryStoredFormatOpens(t *testing.T) {
	for format := 1; format <= streams.Format; format++ {
		path := filepath.Join("testdata", fmt.Sprintf("format-%d.zip", format))
		if *write && format == streams.Format {
			writeFolder(t, path)
		}
		t.Run(path, func(t *testing.T) { openFolder(t, path) })
	}
}

func openFolder(t *testing.T, path string) {
	dir := t.TempDir()
	unpack(t, path, dir)
	s, api := serve(t, dir)
	s.API(http.MethodPut, "variables/"+s.List("variables?limit=10")[0].Text("id"), `{"key":"api","value":"`+api.URL+`"}`)
	output := func(execution *item.Object, node string) string {
		return item.JSON(item.At(execution, "data", "resultData", "runData", node))
	}

	if done := s.List("executions?status=success&includeData=true"); len(done) != 1 || !strings.Contains(output(done[0], "Charge"), `"id":"1"`) {
		t.Errorf("history holds %v", done)
	}

	s.API(http.MethodPost, "dead-letters/"+s.List("dead-letters?limit=10")[0].Text("id")+"/replay", `{"wait":true}`)
	if calls := api.Calls(); len(calls) != 1 || calls[0].Query("id") != "2" || item.Text(item.At(calls[0].Request, "headers", "authorization")) != "Bearer "+token {
		t.Errorf("the replay sent %v", calls)
	}

	link, _ := os.ReadFile(filepath.Join(dir, linkFile))
	_, url, _ := strings.Cut(cmp.Or(string(link), output(s.List("executions?status=waiting&includeData=true")[0], "Ask")), runner.ResumePath)
	url, _, _ = strings.Cut(url, `"`)
	if reply := s.Send(http.MethodGet, runner.ResumePath+url, ""); reply.Text != `{"order":3}` {
		t.Errorf("the waiting execution answered %d %s", reply.Status, reply.Text)
	}
}
