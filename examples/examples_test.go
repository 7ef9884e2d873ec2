package examples_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/examples"
	"github.com/belay-engine/belay/internal/exampleapi"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli/manual"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/lint"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/server/settings"
)

// setUp returns the examples' API, and the path of a file such as "inputs/contacts" that calls it.
func setUp(t *testing.T) (*exampleapi.API, func(name string) string) {
	t.Parallel()
	api, folder := &exampleapi.API{}, t.TempDir()
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	if err := examples.Copy(folder, server.Listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	return api, func(name string) string {
		if strings.HasSuffix(name, "/") {
			return ""
		}
		return filepath.Join(folder, name+".json")
	}
}

func TestEveryExampleRuns(t *testing.T) {
	const full = `[{"title":"Support, week 12","complete":true,"activity":"31 tickets resolved, 4 open"}]`
	unused, _ := filepath.Glob("*/*.json")
	unused = slices.DeleteFunc(unused, func(path string) bool { return filepath.Dir(path) == "shop" }) // it has cases of its own
	for _, c := range []struct{ workflow, input, handler, result, chat string }{
		{workflow: "report", result: full},
		{workflow: "report", input: "report-busy", result: full},
		{
			workflow: "report", input: "report-down", handler: "report-failures",
			result: `[{"title":"Support, week 12","complete":false,"activity":"The activity service failed: 503 - \"Service Unavailable\""}]`,
		},
		{workflow: "report", input: "report-untitled", handler: "report-failures", chat: "Weekly report failed at Refuse Report: The report for team steady has no title."},
		{workflow: "fallback", input: "shipment", result: `[{"order":1001,"sentWith":"primary"}]`},
		{workflow: "fallback", input: "shipment-primary-down", result: `[{"order":1002,"sentWith":"backup"}]`},
		{workflow: "fallback", input: "shipment-both-down", handler: "calm-alerts", chat: "Shipping notice failed: Neither provider took the notice for order 1003."},
		{workflow: "sendgrid-ses", input: "shipment", result: `[{"order":1001,"sentWith":"SendGrid"}]`},
		{workflow: "sendgrid-ses", input: "shipment-primary-down", result: `[{"order":1002,"sentWith":"SES"}]`},
		{workflow: "sendgrid-ses", input: "shipment-both-down", chat: `*SendGrid and SES are both down.* Order 1003 got no email: 503 - "Service Unavailable"`},
		{workflow: "agent", input: "complaint", result: `[{"output":"We are sorry about that. Your refund is on its way."}]`, chat: "Order 1234 was refunded."},
		{workflow: "signup", input: "new-user", result: `[{"sent":true}]`},
		{workflow: "batch", input: "contacts", result: `[{"created":3,"setAside":["two.example.com"]}]`},
	} {
		unused = slices.DeleteFunc(unused, func(path string) bool {
			return slices.Contains([]string{c.workflow, c.input, c.handler}, strings.TrimSuffix(filepath.Base(path), ".json"))
		})
		t.Run(c.workflow+" "+c.input, func(t *testing.T) {
			api, path := setUp(t)
			var progress bytes.Buffer
			output, err := manual.Run(t.Context(), manual.Request{
				Workflow: path("workflows/" + c.workflow), Input: path("inputs/" + c.input), ErrorWorkflow: path("workflows/" + c.handler),
				Credentials: path("credentials"), Listen: "127.0.0.1:0", Settings: settings.Defaults(), Nodes: nodes.All(), Progress: &progress,
			})
			var result string
			if value, _ := item.Parse(string(output)); err == nil {
				result = item.JSON(value)
			}
			if chat := strings.Join(api.Chat(), "\n"); result != c.result || chat != c.chat {
				t.Errorf("got %s and the chat %q (%v)\n%s", result, chat, err, &progress)
			}
		})
	}
	if len(unused) > 0 {
		t.Errorf("no test uses %q", unused)
	}
}

func TestEveryExamplePassesLint(t *testing.T) {
	paths, _ := filepath.Glob("workflows/*.json")
	var workflows []*workflow.Workflow
	for _, path := range paths {
		export, readErr := os.ReadFile(path)
		w, err := workflow.Read(export)
		if err := errors.Join(readErr, err); err != nil {
			t.Fatal(err)
		}
		workflows = append(workflows, w)
	}
	if findings := lint.Check(workflows, lint.Options{Complete: true}); len(findings) > 0 || workflows == nil {
		t.Errorf("%d examples give %+v", len(workflows), findings)
	}
}

func TestCalmAlertsPostsThreeFailuresOfAnOutage(t *testing.T) {
	api, path := setUp(t)
	belay := testbed.Serve(t)
	read := func(name string) string {
		data, err := os.ReadFile(path(name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	handler := belay.Deploy(read("workflows/calm-alerts"))
	belay.Deploy(strings.NewReplacer("ExampleCalmAlert", handler, "lastNode", "onReceived").Replace(read("workflows/fallback")))
	for range 20 {
		belay.Send(http.MethodPost, "/webhook/shipped", read("inputs/shipment-both-down"))
	}
	belay.Ended(handler, 20)

	const cause = ": Neither provider took the notice for order 1003."
	want := []string{
		"Shipping notice failed" + cause,
		"Shipping notice has failed 2 times" + cause,
		"Shipping notice has failed 3 times" + cause + " No more alerts until this calms down.",
	}
	if got := slices.Sorted(slices.Values(api.Chat())); !slices.Equal(got, want) {
		t.Errorf("the chat got %q, want %q", got, want)
	}
}
