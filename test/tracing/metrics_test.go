package tracing

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/server"
)

// scrape returns each series of a process with its value.
func (r rig) scrape(address string) map[string]float64 {
	series := map[string]float64{}
	for line := range strings.Lines(r.Send(http.MethodGet, "http://"+address+"/metrics", "").Text) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			series[line[:at]], _ = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
		}
	}
	return series
}

func (r rig) wantAtLeast(address, series string, least float64) {
	r.T.Helper()
	testbed.Eventually(r.T, series+" to rise", func() bool { return r.scrape(address)[series] >= least })
}

func everySecond() string {
	return sketch.Series(sketch.New("Tick", "scheduleTrigger", 1.2, `{"rule":{"interval":[{"field":"seconds","secondsInterval":1}]}}`)).JSON()
}

func TestMetricsCountWhatHappened(t *testing.T) {
	served := testbed.Serve(t, func(o *server.Options) { o.MetricsWorkflows = 3 })
	r, address := rig{Client: served.Client, api: testbed.NewUpstream(t)}, served.Server.Listener.Addr().String()
	handler := r.Deploy(sketch.Series(sketch.ErrorTrigger(), sketch.Fail("Broken", "no alert")).JSON())
	id := r.Deploy(sketch.Series(
		sketch.Webhook("order", "lastNode"),
		sketch.Request("Flaky", "GET", r.api.URL+"/flaky/2").Retrying(3, 1),
		sketch.Request("Down", "GET", r.api.URL+"/status/503").ErrorOutput(),
	).Branch("Down", 1, sketch.Fail("Stop", "no")).HandledBy(handler).JSON())
	ticking := r.Deploy(everySecond())
	failures := `belay_executions_total{status="error",workflow="` + id + `"}`
	if value, shown := r.scrape(address)[failures]; !shown || value != 0 {
		t.Errorf("%s does not start at zero, so a rate would miss the first failure", failures)
	}
	for _, path := range []string{"fourth", "fifth"} {
		r.Deploy(sketch.Series(sketch.Webhook(path, "lastNode"), sketch.NoOp("Done")).JSON())
		r.Send(http.MethodPost, "/webhook/"+path, "{}")
	}
	r.Send(http.MethodPost, "/webhook/order", "{}")

	r.wantAtLeast(address, `belay_dead_letters{workflow="`+handler+`"}`, 1)
	r.wantAtLeast(address, `belay_dead_letters{workflow="`+id+`"}`, 1)
	last := `belay_schedule_last_tick_timestamp_seconds{workflow="` + ticking + `"}`
	r.wantAtLeast(address, last, 1)
	const request = `node_type="n8n-nodes-base.httpRequest"`
	got := r.scrape(address)
	for series, want := range map[string]float64{
		failures: 1,
		`belay_executions_total{status="success",workflow="other"}`: 2,
		`belay_handled_failures_total{workflow="` + id + `"}`:       1,
		`belay_attempts_total{` + request + `,outcome="retried"}`:   2,
		`belay_attempts_total{` + request + `,outcome="succeeded"}`: 1,
		`belay_attempts_total{` + request + `,outcome="failed"}`:    1,
		`belay_node_duration_seconds_count{` + request + `}`:        2,
		`belay_error_workflow_failures_total{reason="failed"}`:      1,
		`belay_webhook_requests_total{code="2xx"}`:                  2,
		`belay_webhook_requests_total{code="5xx"}`:                  1,
		`belay_workflow_info{name="Sketch",workflow="` + id + `"}`:  1,
		`belay_slots{queue="default"}`:                              float64(served.Server.Slots),
	} {
		if got[series] != want {
			t.Errorf("%s is %v, not %v", series, got[series], want)
		}
	}
	if next := got[strings.Replace(last, "last", "next", 1)]; time.Since(time.Unix(int64(next), 0)).Abs() > time.Minute {
		t.Errorf("the next tick is at %v", next)
	}
}

// queries returns the PromQL of the alert rules and of the dashboard.
func queries(t *testing.T) []string {
	var rules struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct{ List []struct{ Definition string } }
	}
	read := func(path string, decode func([]byte) error) {
		data, err := os.ReadFile("../../deploy/" + path)
		if err == nil {
			err = decode(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	read("prometheus/alerts.yaml", func(data []byte) error { return yaml.Unmarshal(data, &rules) })
	read("grafana/belay.json", func(data []byte) error { return json.Unmarshal(data, &dashboard) })
	var found []string
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			found = append(found, rule.Expr)
		}
	}
	alerts := len(found)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			found = append(found, target.Expr)
		}
	}
	if alerts == 0 || len(found) == alerts {
		t.Fatal("the rules or the dashboard have no queries")
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Definition != "" {
			found = append(found, variable.Definition)
		}
	}
	return found
}

var (
	// A metric's name has an underscore. A name before a bracket is a function.
	selector = regexp.MustCompile(`\b([a-z]+_\w+)(\{[^}]*\}|\s*\()?`)
	grouping = regexp.MustCompile(`\b(?:by|on|group_left) ?\(([^)]*)\)`)
	matcher  = regexp.MustCompile(`(\w+)(=~|=|!=)"([^"]*)"`)
)

func testQueries(t *testing.T, c cluster) {
	ticking := c.Deploy(everySecond())
	c.wantAtLeast(c.scheduler.Address, `belay_schedule_last_tick_timestamp_seconds{workflow="`+ticking+`"}`, 1)
	c.API(http.MethodPost, "pauses/host/paused.example", "{}")
	ordered := c.Deploy(sketch.Series(sketch.Webhook("ordered", "onReceived"), sketch.Wait("Pause", 3600)).JSON())
	c.API(http.MethodPut, "policies", `{"source":"rules: [{name: guarded, match: {host: paused.example}, breaker: {failures: 5}}, `+
		`{name: in-order, match: {workflow: `+ordered+`}, executions: {concurrency: 1}}]"}`)
	testbed.Eventually(t, "an execution to stand in a line", func() bool {
		c.Send(http.MethodPost, "/webhook/ordered", "{}")
		_, stands := c.scrape(c.scheduler.Address)[`belay_policy_held_keys{rule="in-order"}`]
		return stands
	})
	// labels holds, for each real metric, its labels both bare and with each value.
	labels := map[string][]string{}
	for _, address := range []string{c.scheduler.Address, c.tasks.Address, c.errors.Address} {
		for series := range c.scrape(address) {
			name, pairs, _ := strings.Cut(series, "{")
			labels[name] = append(labels[name], "instance", "job")
			for _, pair := range matcher.FindAllStringSubmatch(pairs, -1) {
				labels[name] = append(labels[name], pair[1], pair[0])
			}
		}
	}
	for _, query := range queries(t) {
		var available []string
		for _, found := range selector.FindAllStringSubmatch(grouping.ReplaceAllString(query, ""), -1) {
			name, rest := found[1], found[2]
			if strings.HasSuffix(rest, "(") {
				continue
			}
			if available = append(available, labels[name]...); labels[name] == nil {
				t.Errorf("no process has the metric %s, in %s", name, query)
			}
			for _, pair := range matcher.FindAllStringSubmatch(rest, -1) {
				if !slices.Contains(labels[name], pair[1]) || pair[2] == "=" && !slices.Contains(labels[name], pair[0]) {
					t.Errorf("%s has no series with %s, in %s", name, pair[0], query)
				}
			}
		}
		if available == nil {
			t.Errorf("%s names no metric", query)
		}
		for _, group := range grouping.FindAllStringSubmatch(query, -1) {
			for label := range strings.FieldsSeq(strings.ReplaceAll(group[1], ",", " ")) {
				if !slices.Contains(available, label) {
					t.Errorf("no metric of %s has the label %s", query, label)
				}
			}
		}
	}
}
