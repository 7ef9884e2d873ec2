// Package conformance holds recorded cases, and runs them against a Belay.
//
// A case is a JSON file under cases/. It deploys its workflows, calls one
// webhook, and compares the answer, every node's items and the calls that a
// stand-in API received with its "expect". That comes from a recording of n8n
// 2.39.4, except under cases/better, where it states one of Belay's guarantees
// and "n8n" shows what n8n does instead.
//
// In a case, @UPSTREAM@ is the stand-in API (see package standin), @PATH@ the
// webhook's path, and @ID:role@ the id of another workflow or of a credential.
package conformance

import (
	"embed"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

//go:embed cases
var cases embed.FS

// sideBySide is how many cases run at once. They mostly wait, so it is not tied to the number of cores.
const sideBySide = 24

// Run runs the named families of cases, or all of them, each case as a subtest
// such as errors/retry-on-fail. The scheduler's API key must be testbed.Key.
func Run(t *testing.T, scheduler testbed.Client, families ...string) {
	if len(families) == 0 {
		families = []string{"*"}
	}
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, sideBySide)
	for _, family := range families {
		paths, _ := fs.Glob(cases, "cases/"+family+"/*.json")
		if len(paths) == 0 {
			t.Errorf("no cases in the family %q", family)
		}
		for _, path := range paths {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				name := strings.TrimSuffix(strings.TrimPrefix(path, "cases/"), ".json")
				t.Run(name, func(t *testing.T) { runCase(t, scheduler.With(t), path) })
			})
		}
	}
}

func runCase(t *testing.T, scheduler testbed.Client, path string) {
	data, err := cases.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	value, err := item.ParseFile(data)
	if err != nil {
		t.Fatal(err)
	}
	recorded := item.AsObject(value)
	seen := observe(t, scheduler, recorded)
	for _, bound := range []string{"atLeastSeconds", "atLeastSecondsFromStart"} {
		least, _ := recorded.Get(bound).(item.Number)
		if took := seen.Get(bound).(item.Number); took < least {
			t.Errorf("the calls took %v s, and %s is %v", took, bound, least)
		}
	}
	if problem := Difference(recorded.Get("expect"), seen); problem != "" {
		t.Errorf("%s\n%s", recorded.Text("about"), problem)
	}
}
