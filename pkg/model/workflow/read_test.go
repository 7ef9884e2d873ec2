package workflow_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

const (
	twoNodes = `"nodes": [{"name": "A", "type": "t"}, {"name": "B", "type": "t"}]`
	export   = `{` + twoNodes + `, "connections": {"A": {"main": [[{"node": "B", "type": "main", "index": 0}]]}}}`
)

// TestMain fixes the seed, which -rapid.seed can still change.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func read(t *testing.T, text string) *workflow.Workflow {
	t.Helper()
	w, err := workflow.Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func withNode(fields string) string { return `{"nodes": [{"name": "A", "type": "t", ` + fields + `}]}` }

// wires lists each wire as seen from its start, and again as seen from its end.
func wires(w *workflow.Workflow) (leaving, arriving []string) {
	for _, n := range w.Nodes {
		for output, list := range n.Outputs {
			for _, wire := range list {
				leaving = append(leaving, fmt.Sprint(n.Name, output, ">", wire.Node.Name, wire.Index))
			}
		}
		for input, list := range n.Inputs {
			for _, wire := range list {
				arriving = append(arriving, fmt.Sprint(wire.Node.Name, wire.Index, ">", n.Name, input))
			}
		}
	}
	slices.Sort(leaving)
	slices.Sort(arriving)
	return leaving, arriving
}

func TestEveryEnvelopeIsRead(t *testing.T) {
	for text, count := range map[string]int{
		export: 1,
		"\ufeff" + strings.ReplaceAll(export, ", ", ",\r\n"):            1,
		`{"data": ` + export + `}`:                                      1,
		`{"workflow": {"id": 7, "workflow": ` + export + `}}`:           1,
		`[` + export + `, ` + export + `]`:                              2,
		`{"data": [` + export + `, ` + export + `], "nextCursor":null}`: 2,
	} {
		all, err := workflow.ReadAll([]byte(text))
		if err != nil || len(all) != count {
			t.Fatalf("%s gave %d workflows, %v", text, len(all), err)
		}
		if got, _ := wires(all[count-1]); !slices.Equal(got, []string{"A0>B0"}) {
			t.Errorf("%s gave %q", text, got)
		}
	}
}

func TestOdditiesOfRealFiles(t *testing.T) {
	first := func(fields string) *workflow.Node { return read(t, withNode(fields)).Nodes[0] }
	wired := func(connections string) []string {
		leaving, _ := wires(read(t, `{`+twoNodes+`, "connections": `+connections+`}`))
		return leaving
	}
	settings := func(given string) workflow.Settings { return read(t, `{"nodes": [], "settings": `+given+`}`).Settings }
	pinned := read(t, `{`+twoNodes+`, "pinData": {"A": [{"json": {"n": 1}}, {"n": 2}], "Gone": [{}]}}`).Node("A").Pinned
	notes := `{"name": "Note", "type": "` + workflow.StickyNote + `"}`

	for name, c := range map[string]struct{ got, want any }{
		"no id, name or settings":   {read(t, export).ID + read(t, export).Name, ""},
		"a numeric id":              {read(t, `{"id": 1042, "nodes": []}`).ID, "1042"},
		"a credential by name":      {first(`"credentials": {"k": "Key"}`).Credentials["k"], workflow.CredentialRef{Name: "Key"}},
		"a credential's id":         {first(`"credentials": {"k": {"id": 3, "name": "Key"}}`).Credentials["k"], workflow.CredentialRef{ID: "3", Name: "Key"}},
		"a credential's null id":    {first(`"credentials": {"k": {"id": null, "name": "Key"}}`).Credentials["k"], workflow.CredentialRef{Name: "Key"}},
		"no typeVersion":            {first(`"id": "x"`).Version, 1.0},
		"typeVersion as text":       {first(`"typeVersion": "4.2"`).Version, 4.2},
		"parameters as a list":      {first(`"parameters": []`).Parameters.Len(), 0},
		"null for wires":            {wired(`{"A": {"main": [null, [{"node": "B", "index": "1"}]]}}`), []string{"A1>B1"}},
		"wires of missing nodes":    {wired(`{"Gone": {"main": [[{"node": "B"}]]}, "A": {"main": [[{"node": "Gone"}, {"node": "B"}]]}}`), []string{"A0>B0"}},
		"connections as a list":     {wired(`[]`), []string(nil)},
		"wires of another kind":     {wired(`{"A": {"ai_tool": [[{"node": "B"}]]}}`), []string(nil)},
		"notes with one name":       {len(read(t, `{"nodes": [`+notes+`, `+notes+`]}`).Nodes), 2},
		"a note with a node's name": {read(t, `{"nodes": [`+notes+`, {"name": "Note", "type": "t"}, `+notes+`]}`).Node("Note").Type, "t"},
		"both forms of pins":        {item.JSON(item.Array{pinned[0].JSON, pinned[1].JSON}), `[{"n":1},{"n":2}]`},
		"continueOnFail":            {first(`"continueOnFail": true`).OnError, workflow.Continue},
		"onError over that":         {first(`"continueOnFail": true, "onError": "stopWorkflow"`).OnError, workflow.Stop},
		"tries without the switch":  {first(`"maxTries": 5`).Retry, policy.Retry{}},
		"the default tries":         {first(`"retryOnFail": true`).Retry, policy.Retry{Tries: 3, Wait: time.Second}},
		"one try":                   {first(`"retryOnFail": true, "maxTries": 1, "waitBetweenTries": -5`).Retry, policy.Retry{Tries: 2}},
		"no cap on tries or wait":   {first(`"retryOnFail": true, "maxTries": "50", "waitBetweenTries": 3.6e6`).Retry, policy.Retry{Tries: 50, Wait: time.Hour}},
		"null settings":             {settings(`null`).DepthFirst, false},
		"order v1":                  {settings(`{"executionOrder": "v1"}`).DepthFirst, true},
		"DEFAULT as a handler":      {settings(`{"errorWorkflow": "DEFAULT"}`).ErrorWorkflow, ""},
		"DEFAULT as a zone":         {settings(`{"timezone": "DEFAULT"}`).Timezone, (*time.Location)(nil)},
		"a numeric handler":         {settings(`{"errorWorkflow": 12}`).ErrorWorkflow, "12"},
		"no timeout":                {settings(`{"executionTimeout": -1}`).Timeout < 0, true},
		"an endless timeout":        {settings(`{"executionTimeout": 1e300}`).Timeout > 0, true},
		"a list of callers":         {settings(`{"callerIds": "a, b,c"}`).CallerIDs, []string{"a", "b", "c"}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s: got %#v, want %#v", name, c.got, c.want)
		}
	}
}

func TestBrokenFilesNameTheNodeAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"nodes\": [,]}":          "line 2, column 11",
		`{"name": "package"}`:         `no "nodes" list`,
		`[]`:                          "holds no workflow",
		`[` + export + `, 7]`:         "workflow 2: not an n8n workflow",
		`{"nodes": [null]}`:           "node 1 has no name",
		`{"nodes": [{"name": "A"}]}`:  `node "A": has no type`,
		withNode(`"typeVersion": {}`): `node "A": typeVersion must be a number`,
		withNode(`"parameters": "x"`): `node "A": parameters must be an object`,
		withNode(`"onError": "skip"`): `node "A": onError must be`,

		`[` + export + `, ` + export + `]`:                                                       "holds 2 workflows",
		strings.ReplaceAll(export, `"B"`, `"A"`):                                                 `node "A": another node has the same name`,
		strings.Replace(export, `"index": 0`, `"index": 1e9`, 1):                                 `node "A": the wire to "B"`,
		`{` + twoNodes + `, "connections": {"A": {"main": [{"node": "B"}]}}}`:                    `node "A": the wires of output 0 must be a list`,
		`{"nodes": [], "settings": {"timezone": "Mars/Olympus"}}`:                                `settings: unknown timezone "Mars/Olympus"`,
		`{"nodes": [` + strings.Repeat(`{},`, workflow.MaxNodes) + `{}]}`:                        "limit of 2000",
		export + strings.Repeat(" ", workflow.MaxBytes):                                          "limit of 16 MiB",
		withNode(`"parameters": {"a": ` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000)): "limit of 1000 levels",
	} {
		if _, err := workflow.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnyGraphKeepsItsWires(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names, drawn := []string{"A", "B", "C", "D"}, sketch.Series()
		for _, name := range names {
			drawn.Branch("", 0, sketch.NoOp(name))
		}
		var want []string
		ends, ports := rapid.SampledFrom(append(names, "Gone")), rapid.IntRange(0, 3)
		for range rapid.IntRange(0, 12).Draw(t, "wires") {
			from, output, to, input := ends.Draw(t, "from"), ports.Draw(t, "output"), ends.Draw(t, "to"), ports.Draw(t, "input")
			if drawn.Wire(from, output, to, input); from != "Gone" && to != "Gone" {
				want = append(want, fmt.Sprint(from, output, ">", to, input))
			}
		}
		w, err := workflow.Read([]byte(drawn.JSON()))
		if err != nil {
			t.Fatal(err)
		}
		slices.Sort(want)
		if leaving, arriving := wires(w); !slices.Equal(leaving, want) || !slices.Equal(arriving, want) {
			t.Fatalf("got %q and %q, want %q", leaving, arriving, want)
		}
	})
}

func TestOutputTowardsEndsInALoop(t *testing.T) {
	w := read(t, sketch.Series(sketch.NoOp("If")).Branch("If", 1, sketch.NoOp("A"), sketch.NoOp("B")).Wire("B", 0, "A", 0).Branch("", 0, sketch.NoOp("Aside")).JSON())
	if output, found := w.Node("B").OutputTowards(w.Node("If")); output != 1 || !found {
		t.Errorf("got %d, %t", output, found)
	}
	if _, found := w.Node("B").OutputTowards(w.Node("Aside")); found {
		t.Error("found a path that is not there")
	}
}

func TestFilesFindsVisibleJSON(t *testing.T) {
	folder := filepath.Join(t.TempDir(), ".hidden-but-asked-for")
	for _, name := range []string{"b.json", "a/c.JSON", "notes.txt", ".git/d.json", "._b.json"} {
		path := filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, nil, 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	if got, err := workflow.Files(folder); !slices.Equal(got, []string{filepath.Join(folder, "a/c.JSON"), filepath.Join(folder, "b.json")}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(export)
	f.Add(`{"data": [` + withNode(`"retryOnFail": true, "maxTries": "9", "position": [1, 2], "credentials": {"k": "Key"}`) + `]}`)
	f.Add(`{` + twoNodes + `, "pinData": {"A": [{"json": {}}]}, "settings": {"executionTimeout": 5}, "connections": {"B": {"main": [null, [{"node": "B"}]]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := workflow.ReadAll([]byte(text))
		for _, w := range all {
			leaving, arriving := wires(w)
			if !slices.Equal(leaving, arriving) {
				t.Fatalf("wires leave as %q and arrive as %q", leaving, arriving)
			}
			for _, n := range w.Nodes {
				if w.Node(n.Name) != n && n.Type != workflow.StickyNote {
					t.Fatalf("node %q is hidden by another of its name", n.Name)
				}
				if n.Retry.Wait < 0 || n.Retry.Tries < 0 {
					t.Fatalf("node %q has the retry policy %+v", n.Name, n.Retry)
				}
			}
		}
	})
}
