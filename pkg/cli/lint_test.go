package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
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
	for _, folder := range []string{"workflows", "shop"} {
		if code, stdout, stderr := runLint("", "--complete", "--json", "../../examples/"+folder); code != 0 || stdout != "[]\n" {
			t.Errorf("%s: exit %d: %s%s", folder, code, stdout, stderr)
		}
	}
}

func TestLintNamesTheNodeAndTheFix(t *testing.T) {
	flawed := sketch.Series(sketch.Called(), sketch.Request("Look Up", "GET", "http://api.test/")).JSON()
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

func TestLintReadsThePoliciesBesideTheExports(t *testing.T) {
	dir := t.TempDir()
	export, policies := filepath.Join(dir, "sync.json"), filepath.Join(dir, "policies.yaml")
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(export, sketch.Series(sketch.Called(), sketch.Request("Look Up", "GET", "http://api.test/")).JSON())
	write(policies, "rules:\n  - {name: api, match: {host: api.test}, retry: {tries: 3}}\n  - {name: typo, match: {node: Lookup}, rate: 1/s}")
	if code, stdout, stderr := runLint("", export); code != 0 {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
	if code, stdout, _ := runLint("", "--complete", dir); code != 1 || !strings.HasPrefix(stdout, policies+": line 3: idle-rule") {
		t.Errorf("exit %d: %s", code, stdout)
	}
	if code, _, stderr := runLint("", export, policies); code != 2 || !strings.Contains(stderr, "with --policies") {
		t.Errorf("exit %d: %s", code, stderr)
	}
	write(policies, "rules: [{name: api, rety: {}}]")
	if code, _, stderr := runLint("", dir); code != 2 || !strings.Contains(stderr, "invalid "+policies+": line 1") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}
