package delegate_test

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/nodes"
)

func assess(t *testing.T, sketched *sketch.Workflow) (verdict string) {
	w, err := workflow.Read([]byte(sketched.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	a := delegate.Assess(nodes.All(), w)
	if a.Problems != nil {
		return a.Problems.Error()
	}
	for _, part := range a.Forwarded {
		verdict += "forwards " + part.Node.Name + "; "
	}
	for _, part := range a.Delegated {
		verdict += "delegates " + part.Node.Name + "; "
	}
	return verdict + "ok"
}

func reading(code string) *sketch.Workflow {
	return over(app(`{"a":` + item.JSON(item.String("={{ "+code+" }}")) + `}`))
}

func TestAssess(t *testing.T) {
	memory := sketch.New("Memory", "", 1, `{}`).With(`{"type":"@n8n/n8n-nodes-langchain.memoryBufferWindow"}`)
	for _, c := range []struct {
		w    *sketch.Workflow
		want string
	}{
		{over(sketch.New("App", "code", 2, `{"language":"pythonNative"}`)), "delegates App; ok"},
		{over(app(`{}`)).Attach(memory, "ai_memory", "App"), "delegates App; ok"},
		{sketch.Series(sketch.New("Mail", "gmailTrigger", 1, `{}`), app(`{}`)), "forwards Mail; delegates App; ok"},
		{sketch.Series(sketch.AI("Chat", "chatTrigger", 1.3, `{}`), app(`{}`)), "forwards Chat; delegates App; ok"},
		{sketch.Series(sketch.AI("Chat", "chatTrigger", 1.3, `{"options":{"responseMode":"responseNodes"}}`), app(`{}`)), `mode "responseNodes"`},
		{sketch.Series(sketch.AI("Chat", "chatTrigger", 1.3, `{"availableInChat":true}`), app(`{}`)), `mode "streaming"`},
		{sketch.Series(sketch.AI("MCP", "mcpTrigger", 1, `{}`), app(`{}`)), "whose caller waits"},
		{sketch.Series(sketch.Webhook("in", "streaming")), `responseMode "streaming"`},
		{over(app(`{"operation":"sendAndWait"}`)), "delegates App; ok"},
		{over(sketch.New("Page", "form", 2, `{}`)), "waits for a person"},
		{over(app(`{}`)).Attach(sketch.New("Ask", "slackTool", 2, `{"operation":"sendAndWait"}`), "ai_tool", "App"), `"Ask"`},
		{reading(`$($json.node).item`), "$($json.node).item"},
		{reading(`[1].map(i => $('Rows').itemMatching(i))`), "itemMatching(i)"},
		{reading(`$('Rows').item.binary.data`), "binary.data"},
		{reading(`$('Rows').item.json.a ? $binary.a : $input.item.binary.data`), "delegates App; ok"},
		{reading(`$('Rows').item.binary.data.fileName`), "delegates App; ok"},
		{reading(`$execution.customData.get('a')`), "customData"},
	} {
		if got := assess(t, c.w); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want it to hold %q", got, c.want)
		}
	}
	expect(t, "a native workflow", assess(t, over(sketch.NoOp("App"))), "ok")
}

func FuzzExpressions(f *testing.F) {
	f.Add("$('Rows').item.json.a / 2 + `${$node['Rows'].json}` /* $( */")
	f.Add(`$items("Rows", 0)[0] + /[/]$(/.source + $item(0).$node.Rows.json`)
	f.Fuzz(func(t *testing.T, code string) {
		if got := assess(t, reading(code)); got != "delegates App; ok" && !strings.Contains(got, "reads the execution") {
			t.Error(got)
		}
	})
}
