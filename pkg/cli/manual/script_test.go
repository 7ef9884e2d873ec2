package manual_test

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"belay": func() { os.Exit(cli.Main(cli.Belay(nodes.All()))) }})
}

// TestScripts gives each script a stand-in API, which its files name as @API@.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			upstream := testbed.NewUpstream(t)
			env.Values["api"], env.Values["t"] = upstream, t
			files, err := os.ReadDir(env.WorkDir)
			for _, file := range files {
				path := env.WorkDir + "/" + file.Name()
				if data, unreadable := os.ReadFile(path); unreadable == nil && err == nil {
					err = os.WriteFile(path, []byte(strings.ReplaceAll(string(data), "@API@", upstream.URL)), 0o600)
				}
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "gives": gives, "calls": calls, "await": await, "resume": resume},
	})
}

// exits CODE ARGS... runs belay.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err, ok := ts.Exec("belay", args[1:]...).(interface{ ExitCode() int }); ok {
		code = err.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("belay exited with %d", code)
	}
}

// gives JSON compares the last standard output, whatever its layout.
func gives(ts *testscript.TestScript, _ bool, args []string) {
	value, err := item.Parse(ts.ReadFile("stdout"))
	if ts.Check(err); item.JSON(value) != args[0] {
		ts.Fatalf("got %s", item.JSON(value))
	}
}

// calls PATH... compares all that the API has received.
func calls(ts *testscript.TestScript, _ bool, args []string) {
	var got []string
	for _, call := range ts.Value("api").(testbed.Upstream).Calls() {
		got = append(got, call.Request.Text("path"))
	}
	if strings.Join(got, " ") != strings.Join(args, " ") {
		ts.Fatalf("the API got %q", got)
	}
}

// await COUNT waits until the API has received that many calls.
func await(ts *testscript.TestScript, _ bool, args []string) {
	upstream := ts.Value("api").(testbed.Upstream)
	testbed.Eventually(ts.Value("t").(testing.TB), "a call", func() bool { return strconv.Itoa(len(upstream.Calls())) == args[0] })
}

// resume BODY posts to the resume URL that the API was last given as ?resume=.
func resume(ts *testscript.TestScript, _ bool, args []string) {
	received := ts.Value("api").(testbed.Upstream).Calls()
	url := received[len(received)-1].Query("resume")
	ts.Setenv("RESUME", regexp.QuoteMeta(url))
	response, err := http.Post(url, "application/json", strings.NewReader(args[0]))
	ts.Check(err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}
