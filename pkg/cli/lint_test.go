package cli_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/cli"
)

func runLint(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, problems bytes.Buffer
	command := cli.Belay(nil)
	command.SetArgs(append([]string{"lint"}, args...))
	command.SetIn(strings.NewReader(stdin))
	command.SetOut(&out)
	command.SetErr(&problems)
	return cli.Main(command), out.String(), problems.String()
}

func TestLintFindsNothingInTheExamples(t *testing.T) {
	if code, stdout, stderr := runLint("", "--complete", "--json", "../../examples/workflows"); code != 0 || stdout != "[]\n" {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
}

func TestLintNamesTheNodeAndTheFix(t *testing.T) {
	flawed := sketch.Chain(sketch.Called(), sketch.Request("Look Up", "GET", "http://api.test/")).JSON()
	if code, stdout, _ := runLint(flawed, "-"); code != 1 || !strings.Contains(stdout, `node "Look Up": no-retry`) || !strings.Contains(stdout, "Fix: Turn on Retry On Fail") {
		t.Errorf("exit %d: %s", code, stdout)
	}

	code, stdout, stderr := runLint(flawed, "--json", "missing.json", "-")
	var findings []struct{ File, Node, Rule, Fix string }
	if err := json.Unmarshal([]byte(stdout), &findings); err != nil || len(findings) != 1 || findings[0].File != "-" || findings[0].Node != "Look Up" {
		t.Errorf("got %s (%v)", stdout, err)
	}
	if code != 2 || !strings.Contains(stderr, "invalid missing.json") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}
