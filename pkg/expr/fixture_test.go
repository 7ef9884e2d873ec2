package expr

import (
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// fixedWorld has a clock that stands still and chance that counts.
type fixedWorld struct {
	draws          uint64
	static, custom *item.Object
	logs           []string
}

func (*fixedWorld) Now() time.Time { return time.Date(2024, 3, 9, 14, 5, 7, 0, time.UTC) }

func (w *fixedWorld) Random() uint64 {
	w.draws++
	return w.draws * 0x9E3779B97F4A7C15
}

func (*fixedWorld) IdempotencyKey() string              { return "key-1" }
func (*fixedWorld) ResumeURL() string                   { return "http://belay.test/webhook-waiting/7" }
func (w *fixedWorld) StaticData() (*item.Object, error) { return w.static, nil }
func (w *fixedWorld) SetStaticData(data *item.Object)   { w.static = data }
func (w *fixedWorld) CustomData() *item.Object          { return w.custom }
func (w *fixedWorld) SetCustomData(key, value string) {
	w.custom = w.custom.Clone().SetText(key, value)
}
func (w *fixedWorld) Log(line string) { w.logs = append(w.logs, line) }

const twoNodes = `{"name": "Test", "nodes": [
	{"name": "Rows", "type": "n8n-nodes-base.webhook", "parameters": {"path": "rows"}},
	{"name": "Unrun", "type": "n8n-nodes-base.noOp"},
	{"name": "Here", "type": "n8n-nodes-base.set", "parameters": {"next": "={{ $json.id + 1 }}", "loop": "={{ $parameter.loop }}"}}],
	"connections": {"Rows": {"main": [[{"node": "Here", "type": "main", "index": 0}]]}}}`

// scopeOver returns the scope of the node Here, fed by the node Rows with items of these JSON texts.
func scopeOver(t testing.TB, rows ...string) *Scope {
	t.Helper()
	items := make([]item.Item, len(rows))
	for i, row := range rows {
		json, err := item.Parse(row)
		if err != nil {
			t.Fatal(err)
		}
		items[i].JSON = json
	}
	w, err := workflow.Read([]byte(twoNodes))
	if err != nil {
		t.Fatal(err)
	}
	runs, limits, session := &journal.Runs{}, policy.DefaultLimits(), &Session{}
	runs.Add(&journal.Run{Node: "Rows", Outputs: [][]item.Item{items}})
	t.Cleanup(session.Close)
	return &Scope{
		Execution: &Execution{ID: "7", Workflow: w, Timezone: time.UTC, Runs: runs, Limits: &limits, Session: session},
		Ctx:       t.Context(),
		Node:      w.Node("Here"),
		Inputs:    [][]item.Item{runs.Input(journal.Source{})},
		Sources:   []journal.Source{{}},
		World:     &fixedWorld{},
	}
}

// shown is a value as JSON, or "undefined".
func shown(v item.Value) string {
	if v == nil {
		return "undefined"
	}
	return item.JSON(v)
}
