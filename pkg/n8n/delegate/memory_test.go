package delegate_test

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/nodes"
)

func TestASessionIsNeverSplit(t *testing.T) {
	keyed := func(key string) string { return `{"sessionIdType":"customKey","sessionKey":"` + key + `"}` }
	for _, c := range []struct {
		version       float64
		own, managers string
		isRefused     bool
	}{
		{1.3, `{}`, `{}`, true},
		{1.3, `{}`, keyed("={{ $('In').item.json.sessionId }}"), true},
		{1.4, keyed("one"), keyed("=one"), true},
		{1.4, keyed("=chat {{ $json.who }}"), keyed("chat ada"), true},
		{1.1, `{}`, `{}`, true},
		{1.4, `{}`, `{}`, false},
		{1.4, keyed("one"), keyed("two"), false},
		{1.4, keyed("=chat {{ $json.who }}"), keyed("=notes {{ $json.who }}"), false},
		{1.4, keyed("={{ $json.who }} chat"), keyed("={{ $json.who }} notes"), false},
	} {
		export := over(sketch.Agent("Go.", `{}`), sketch.AI("Manager", "memoryManager", 1.1, `{}`)).
			Attach(sketch.Model("Model", "1"), "ai_languageModel", "Agent").
			Attach(sketch.AI("Own", "memoryBufferWindow", c.version, c.own), "ai_memory", "Agent").
			Attach(sketch.AI("Other", "memoryBufferWindow", c.version, c.managers), "ai_memory", "Manager")
		w, err := workflow.Read([]byte(export.JSON()))
		if err != nil {
			t.Fatal(err)
		}
		problems := delegate.Assess(nodes.All(), w).Problems
		isRefused := problems.Unsupported() && strings.Contains(problems.Error(), `delegating "Other", which may share a session with "Own"`)
		if isRefused != c.isRefused || !isRefused && problems != nil {
			t.Errorf("%+v: the problems are %q", c, problems)
		}
	}
}
