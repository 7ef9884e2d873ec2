package testbed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/cli/manual"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/server/settings"
)

// Trial is a node to run as `belay run` does, with one credential.
type Trial struct {
	Node sketch.Node
	// Before are nodes that run first, without the credential.
	Before []sketch.Node
	// Input is JSON for the trigger's items; by default there is one empty item.
	Input                      string
	CredentialType, Credential string
	DryRun                     bool
	// Nodes, if set, are the node types, for trials that share their connections.
	Nodes []node.Spec
}

// Outcome is what came of a trial.
type Outcome struct {
	// Items is the node's output as JSON, or "" if the run failed.
	Items string
	// Failures are those of the node's tries.
	Failures []*fault.Error
	Progress string
}

// Run fails the test if the run fails for any reason but the node's own tries.
func (trial Trial) Run(t testing.TB) Outcome {
	t.Helper()
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "file.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	subject := trial.Node.With(fmt.Sprintf(`{"credentials":{%q:{"name":"trial"}}}`, trial.CredentialType))
	w := sketch.Series(sketch.New("Start", "manualTrigger", 1, `{}`)).Branch("Start", 0, append(trial.Before, subject)...)
	var progress bytes.Buffer
	var log failureLog
	output, err := manual.Run(t.Context(), manual.Request{
		Workflow: file(w.JSON()), Input: "-", Stdin: strings.NewReader(cmp.Or(trial.Input, "{}")), DryRun: trial.DryRun,
		Credentials: file(fmt.Sprintf(`{"name":"trial","type":%q,"data":%s}`, trial.CredentialType, trial.Credential)),
		Listen:      "127.0.0.1:0", Settings: settings.Defaults(), Nodes: log.watch(trial.Nodes), Progress: &progress,
	})
	outcome := Outcome{Failures: log.failures, Progress: progress.String()}
	if value, _ := item.Parse(string(output)); err == nil {
		outcome.Items = item.JSON(value)
	} else if log.failures == nil {
		t.Fatalf("%v\n%s", err, &progress)
	}
	return outcome
}

// Gives checks the node's output.
func (o Outcome) Gives(t testing.TB, want string) {
	t.Helper()
	if o.Items != want {
		t.Errorf("got  %s\nwant %s\n%s", o.Items, want, o.Progress)
	}
}

// Fails checks the first failed try, and returns it.
func (o Outcome) Fails(t testing.TB, code fault.Code, delivery fault.Delivery, saying string) fault.Error {
	t.Helper()
	if o.Failures == nil {
		t.Fatalf("got %s, want the failure %s", o.Items, code)
	}
	got := *o.Failures[0]
	if got.Code != code || got.Delivery != delivery || !strings.Contains(got.Message, saying) {
		t.Errorf("got %+v; want %s with delivery %d, saying %q", got, code, delivery, saying)
	}
	return got
}

type failureLog struct {
	mu       sync.Mutex
	failures []*fault.Error
}

func (l *failureLog) watch(specs []node.Spec) (watched []node.Spec) {
	if specs == nil {
		specs = nodes.All()
	}
	for _, spec := range specs {
		compile := spec.Compile
		spec.Compile = func(config *node.Config) (node.Program, error) {
			program, err := compile(config)
			program.Each, program.All = l.noting(program.Each), l.noting(program.All)
			return program, err
		}
		watched = append(watched, spec)
	}
	return watched
}

func (l *failureLog) noting(function func(*node.Context) error) func(*node.Context) error {
	if function == nil {
		return nil
	}
	return func(c *node.Context) error {
		err := function(c)
		if cause := cmp.Or(c.Err(), err); cause != nil && !errors.Is(cause, node.ErrSuspended) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.failures = append(l.failures, fault.From(cause))
		}
		return err
	}
}
