package cli

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

func TestRulesForOrderAreExplainedWhereTheyAct(t *testing.T) {
	file, err := policy.Read([]byte(`rules: [{name: all, match: {workflow: "*"}, executions: {}, overlap: skip, rate: 1/s, share: "{{ $json.tenant }}"}]`))
	if err != nil {
		t.Fatal(err)
	}
	export := sketch.Series(sketch.Webhook("in", "onReceived"), sketch.NoOp("Pass"), sketch.Request("Call", "GET", "http://crm.example")).
		Branch("", 0, sketch.New("Clock", "scheduleTrigger", 1.2, `{}`))
	w, err := workflow.Read([]byte(export.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	for node, want := range map[string]string{"In": "executions", "Pass": "", "Call": "rate share", "Clock": "executions overlap"} {
		var settings []string
		for _, row := range explainNode(file, w, w.Node(node), "") {
			settings = append(settings, row.Setting)
		}
		if got := strings.Join(settings, " "); got != want {
			t.Errorf("%s has the settings %q, want %q", node, got, want)
		}
	}
}
