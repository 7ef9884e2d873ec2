package articles_test

import (
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestWhichTimeoutApplies(t *testing.T) {
	for name, c := range map[string]struct {
		instance, most string
		workflow       item.Value
		// waits is in seconds. With no timesOut, the run must succeed.
		waits    float64
		timesOut string
	}{
		"the instance's":               {instance: "1", waits: 600, timesOut: "1s"},
		"a shorter one":                {instance: "300", workflow: item.Number(1), waits: 600, timesOut: "1s"},
		"a longer one":                 {instance: "1", workflow: item.Number(2), waits: 600, timesOut: "2s"},
		"a longer one that suffices":   {instance: "1", workflow: item.Number(300), waits: 1.5},
		"none for the workflow":        {instance: "1", workflow: item.Number(-1), waits: 1.5},
		"none for the instance":        {instance: "-1", most: "1", waits: 1.5},
		"the maximum over a workflow":  {most: "1", workflow: item.Number(300), waits: 600, timesOut: "1s"},
		"the maximum over an instance": {instance: "300", most: "1", waits: 600, timesOut: "1s"},
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t, "EXECUTIONS_TIMEOUT", c.instance, "EXECUTIONS_TIMEOUT_MAX", c.most)
			b.save("handler", handler().Setting("executionTimeout", item.Number(-1)))
			got := b.run(hooked("go", sketch.Wait("Pause", c.waits)).Setting("executionTimeout", c.workflow).HandledBy("handler"), `{}`)
			if c.timesOut == "" {
				expect(t, got, `{"status": "success"}`)
				return
			}
			expect(t, got, `{"status": "error", "code": "timeout", "node": "Pause", "message": "@MATCH@after `+c.timesOut+`$"}`)
			expect(t, alert(b.handling(got)), `{"execution": {"lastNodeExecuted": "Pause", "error": {"code": "timeout"}}}`)
			if least, _ := time.ParseDuration(c.timesOut); took(t, got) < least-time.Millisecond {
				t.Errorf("it timed out after %s", took(t, got))
			}
		})
	}
}

func TestNeitherARetryNorAnErrorOutputOutlastsTheTimeout(t *testing.T) {
	b := start(t, "EXECUTIONS_TIMEOUT", "1")
	for path, request := range map[string]sketch.Node{
		"request": sketch.Request("Fetch", "GET", b.api.URL+"/slow/600000").Retrying(5, 1),
		"delay":   sketch.Request("Fetch", "GET", b.api.URL+"/status/503").Retrying(5, 600_000),
	} {
		b.Deploy(hooked(path, request.ErrorOutput()).Branch("Fetch", 1, sketch.NoOp("Do Without")).JSON())
		expect(t, b.ended(b.call(path, `{}`)), `{"status": "error", "code": "timeout", "node": "Fetch"}`)
	}
}
