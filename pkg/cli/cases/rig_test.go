package cases_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/custom"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes"
)

// TestMain has the command run in a process of its own, since virtual time cannot share one with a server.
func TestMain(m *testing.M) {
	// Its Run is nil, so a test that called it would fail.
	own := custom.Node[struct{}, struct{}]{Type: "acme.charge"}.Spec("billing")
	testscript.Main(m, map[string]func(){"belay": func() { os.Exit(cli.Main(cli.Belay(append(nodes.All(), own)))) }})
}

// folder maps the names of files to what they hold.
type folder map[string]string

func (f folder) write(t *testing.T) string {
	dir := t.TempDir()
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// output is what a command printed, on both streams.
type output struct {
	t    *testing.T
	text string
}

// belay runs the command in a folder, and fails unless it exits with the code.
func belay(t *testing.T, dir string, code int, args ...string) output {
	t.Helper()
	var printed bytes.Buffer
	command := exec.CommandContext(t.Context(), "belay", args...)
	command.Dir, command.Stdout, command.Stderr = dir, &printed, &printed
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "BELAY_API_KEY="+testbed.Key)
	if err := command.Run(); command.ProcessState.ExitCode() != code {
		t.Fatalf("belay %q: %v, and not exit code %d:\n%s", args, err, code, &printed)
	}
	return output{t, printed.String()}
}

// test runs `belay test` with all the time that a busy machine needs, unless the arguments say otherwise.
func (f folder) test(t *testing.T, code int, args ...string) output {
	t.Helper()
	return belay(t, f.write(t), code, append([]string{"test", "--timeout", "30m"}, args...)...)
}

var spaces = regexp.MustCompile(` +`)

// shows looks for texts in their order, however wide the columns are.
func (o output) shows(texts ...string) output {
	o.t.Helper()
	rest := spaces.ReplaceAllString(o.text, " ")
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			o.t.Fatalf("%q is missing, or out of order:\n%s", text, o.text)
		}
	}
	return o
}

func (o output) lacks(texts ...string) output {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.text, text) {
			o.t.Fatalf("%q is there:\n%s", text, o.text)
		}
	}
	return o
}

// named gives an export a name, which is also its id.
func named(name string, w *sketch.Workflow) string {
	export, _ := item.Parse(w.JSON())
	return item.JSON(item.AsObject(export).SetText("id", name).SetText("name", name))
}

// hooked is a workflow that a webhook starts.
func hooked(nodes ...sketch.Node) *sketch.Workflow {
	return sketch.Series(append([]sketch.Node{sketch.Webhook("in", "onReceived")}, nodes...)...)
}

func post(name string) sketch.Node {
	return sketch.Request(name, "POST", "https://api.example/"+strings.ToLower(name))
}

func slack(name, text string) sketch.Node {
	return sketch.New(name, "slack", 2.3, `{"select":"channel","channelId":{"mode":"name","value":"#ops"},"text":"`+text+`"}`).With(uses("slackApi"))
}

// uses gives a node a credential that is named as its type.
func uses(credentialType string) string {
	return `{"credentials":{"` + credentialType + `":{"name":"` + credentialType + `"}}}`
}

func errorWorkflow() string {
	return named("Errors", sketch.Series(sketch.ErrorTrigger(), slack("Tell", "={{ $json.execution.error.message }}")))
}
