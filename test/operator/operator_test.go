// Package operator_test drives the operator's commands against a server, by the scripts in testdata.
package operator_test

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/nodes"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"belay": func() { os.Exit(cli.Main(cli.Belay(nodes.All()))) }})
}

// world is one script's server, and the API that its workflows call.
type world struct {
	testbed.Served
	down atomic.Bool
}

func worldOf(ts *testscript.TestScript) *world { return ts.Value(worldKey{}).(*world) }

type worldKey struct{}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			own := env.T().(testing.TB)
			w, upstream := &world{Served: testbed.Serve(own)}, testbed.NewUpstream(own)
			upstream.Intercept = func(answer http.ResponseWriter, _ *http.Request, call standin.Call) bool {
				down := w.down.Load()
				if down && call.Query("n") == "lost" {
					panic(http.ErrAbortHandler)
				}
				if down {
					answer.WriteHeader(http.StatusServiceUnavailable)
				}
				return down
			}
			w.API(http.MethodPost, "variables", `{"key":"api","value":"`+upstream.URL+`"}`)
			env.Values[worldKey{}] = w
			env.Setenv("API", upstream.URL)
			env.Setenv("BELAY_URL", w.URL)
			env.Setenv("BELAY_API_KEY", testbed.Key)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// upstream up|down
			"upstream": func(ts *testscript.TestScript, _ bool, args []string) { worldOf(ts).down.Store(args[0] == "down") },
			// hook PATH BODY calls a webhook, and prints the answer.
			"hook": func(ts *testscript.TestScript, _ bool, args []string) {
				_, err := ts.Stdout().Write([]byte(worldOf(ts).Send(http.MethodPost, "/webhook/"+args[0], args[1]).Text))
				ts.Check(err)
			},
			// await LIST COUNT waits until a list of the API has that many rows.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				w := worldOf(ts)
				count, err := strconv.Atoi(args[1])
				ts.Check(err)
				testbed.Eventually(w.T, args[0], func() bool { return len(w.List(args[0])) == count })
			},
			// capture NAME PATTERN sets a variable to the pattern's group in the last output.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("no match for %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			// windows FILE gives a file a byte order mark and Windows line ends.
			"windows": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte("\uFEFF"+strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n")), 0o600))
			},
		},
	})
}
