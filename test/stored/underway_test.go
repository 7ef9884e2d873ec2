package stored

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

var (
	programs = flag.String("programs", "", "write the folders of work under way with the programs in this folder")
	format   = flag.Int("format", 0, "the format that those programs store")
)

// seenFile holds what the API had been sent when the folder was written.
const seenFile = "seen.json"

// seen is a call to the API. Its name is its path and its parameter n.
type seen struct{ Name, Key, Link string }

func seenBy(api testbed.Upstream) (calls []seen) {
	for _, call := range api.Calls() {
		_, link, _ := strings.Cut(call.Query("link"), runner.ResumePath)
		calls = append(calls, seen{call.Request.Text("path") + " " + call.Query("n"), call.IdempotencyKey, link})
	}
	return calls
}

func named(calls []seen, name string) []seen {
	return slices.DeleteFunc(slices.Clone(calls), func(call seen) bool { return call.Name != name })
}

func awaitCall(t *testing.T, api testbed.Upstream, name string) seen {
	t.Helper()
	testbed.Eventually(t, "the call "+name, func() bool { return len(named(seenBy(api), name)) > 0 })
	return named(seenBy(api), name)[0]
}

func awaitCount(c testbed.Client, list string, want int) {
	c.T.Helper()
	testbed.Eventually(c.T, fmt.Sprint(want, " in ", list), func() bool { return len(c.List(list)) == want })
}

func click(c testbed.Client, ask seen) {
	c.T.Helper()
	if reply := c.Send(http.MethodGet, runner.ResumePath+ask.Link, ""); reply.Status != http.StatusOK {
		c.T.Fatalf("the link of %s answered %d %s", ask.Name, reply.Status, reply.Text)
	}
}

// post reaches the API as a proxy, since a request to another port would be another request, with another key.
func post(name, path string) sketch.Node {
	return sketch.New(name, "httpRequest", 4.2, `{"method":"POST","url":"=http://shop.invalid`+path+`","options":{"proxy":"={{ $vars.api }}"}}`)
}

const policies = `rules:
  - {name: later, match: {node: Charge}, retry: {tries: 2, delay: 20s, jitter: 0}}
  - {name: once, match: {node: Pay}, idempotency: {key: "{{ $json.body.n }}", remember: 3650d}}
`

// startWork leaves parked retries, waiting parents, resume URLs, dead letters, a business key and changed static data.
func startWork(t *testing.T, c testbed.Client) []seen {
	api := testbed.NewUpstream(t)
	api.Intercept = func(w http.ResponseWriter, _ *http.Request, call standin.Call) bool {
		fails := strings.HasSuffix(call.Query("n"), "-fails")
		if fails {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return fails
	}
	c.API(http.MethodPost, "variables", `{"key":"api","value":"`+api.URL+`"}`)
	c.API(http.MethodPut, "policies", item.JSON(item.NewObject(1).SetText("source", policies)))
	deploy := func(path string, nodes ...sketch.Node) {
		c.Deploy(sketch.Series(sketch.Webhook(path, "onReceived")).Branch("In", 0, nodes...).JSON())
	}
	for name, path := range map[string]string{"Charge": "charge", "Invoice": "invoice"} {
		write := post(name, "/"+path+"?n={{ $json.n }}")
		child := c.Deploy(sketch.Series(sketch.Called(), write).JSON())
		deploy(path, sketch.Rows(), write)
		deploy(path+"-below", sketch.Rows(), sketch.Call("Child", child, "once"), post("Receipt", "/receipt?n="+path).With(`{"executeOnce":true}`))
	}
	deploy("pay", post("Pay", "/pay?n={{ $json.body.n }}"))
	const marks, link = "?n={{ $('Mark').item.json.marks }}", "&link={{ encodeURIComponent($execution.resumeUrl) }}"
	deploy("approve",
		sketch.Code("Mark", `const data = $getWorkflowStaticData('global'); data[$json.body.n] = true; return [{ marks: Object.keys(data).sort().join('') }]`),
		post("Ask", "/ask"+marks+link), sketch.New("Manager", "wait", 1.1, `{"resume":"webhook"}`),
		post("Escalate", "/escalate"+marks+link), sketch.New("Director", "wait", 1.1, `{"resume":"webhook"}`), post("Ship", "/ship"+marks))

	c.Send(http.MethodPost, "/webhook/pay", `{"n":"order"}`)
	awaitCount(c, "executions?status=success", 1)
	c.Send(http.MethodPost, "/webhook/approve", `{"n":"a"}`)
	awaitCall(t, api, "/ask a")
	c.Send(http.MethodPost, "/webhook/approve", `{"n":"b"}`)
	testbed.Eventually(t, "the second request for approval", func() bool { return len(api.Calls()) == 3 })
	click(c, seenBy(api)[2])
	for _, path := range []string{"invoice", "invoice-below", "charge", "charge-below"} {
		c.Send(http.MethodPost, "/webhook/"+path, fmt.Sprintf(`{"rows":[{"n":"%[1]s"},{"n":"%[1]s-fails"}]}`, path))
	}
	awaitCount(c, "dead-letters?limit=10", 2)
	testbed.Eventually(t, "the calls", func() bool { return len(api.Calls()) == 12 })
	awaitCount(c, "executions?status=waiting", 4) // a parent that awaits its child counts as running
	// The retries are overdue when the folder is opened, and must wait until the API has its new address.
	for _, workflow := range c.List("workflows?limit=100") {
		c.API(http.MethodPost, "pauses/workflow/"+workflow.Text("id"), "{}")
	}
	return seenBy(api)
}

// finishWork checks that what had not been sent is sent once, and what had failed under the key that it had.
func finishWork(t *testing.T, c testbed.Client, before []seen) {
	api := testbed.NewUpstream(t)
	c.API(http.MethodPut, "variables/"+c.List("variables?limit=10")[0].Text("id"), `{"key":"api","value":"`+api.URL+`"}`)
	for _, workflow := range c.List("workflows?limit=100") {
		c.API(http.MethodDelete, "pauses/workflow/"+workflow.Text("id"), "")
	}
	for _, letter := range c.List("dead-letters?limit=10") {
		c.API(http.MethodPost, "dead-letters/"+letter.Text("id")+"/replay", "{}")
	}
	c.Send(http.MethodPost, "/webhook/pay", `{"n":"order"}`)
	click(c, named(before, "/escalate b")[0])
	click(c, named(before, "/ask a")[0])
	click(c, awaitCall(t, api, "/escalate a"))
	// Two payments, two approvals, and a retry and a replay, each alone and with a parent.
	awaitCount(c, "executions?status=success", 10)
	awaitCount(c, "dead-letters?limit=10", 0)
	c.Send(http.MethodPost, "/webhook/approve", `{"n":"c"}`)
	awaitCount(c, "executions?status=waiting", 1)

	var names []string
	for _, call := range seenBy(api) {
		names = append(names, call.Name)
		if earlier := named(before, call.Name); len(earlier) > 0 && (call.Key == "" || call.Key != earlier[0].Key) {
			t.Errorf("%s came with the key %q, and before with %q", call.Name, call.Key, earlier[0].Key)
		}
	}
	slices.Sort(names)
	want := []string{
		"/ask abc", "/charge charge-below-fails", "/charge charge-fails", "/escalate a", "/invoice invoice-below-fails", "/invoice invoice-fails",
		"/receipt charge", "/receipt invoice", "/ship a", "/ship b",
	}
	if !slices.Equal(names, want) {
		t.Errorf("the API got %q, want %q", names, want)
	}
}

func startStores(t *testing.T, f *fleet.Fleet) (natsURL, redisURL string) {
	nats, natsErr := f.NATS("nats")
	redis, redisErr := f.Redis("redis")
	check(t, errors.Join(natsErr, redisErr))
	check(t, errors.Join(nats.Start(), redis.Start()))
	return "nats://" + nats.Address, "redis://" + redis.Address
}

// writeWork stores work under way. A fleet's programs and stores are killed, so its folder is as a crash leaves it.
func writeWork(t *testing.T, kind string) {
	f := fleet.ForTest(t)
	env := []string{"BELAY_API_KEY=" + testbed.Key, "BELAY_ENCRYPTION_KEY=" + testbed.Key, "BELAY_HISTORY_AGE=0s"}
	start := func(program string, arguments ...string) *fleet.Process {
		p, err := f.Belay(program, "", env, append([]string{filepath.Join(*programs, program)}, arguments...)...)
		check(t, err)
		check(t, p.Start())
		return p
	}
	var front *fleet.Process
	folders := []string{"data"}
	if kind == "serve" {
		front = start("belay", "serve", "--data", f.DataDir("data"))
	} else {
		natsURL, redisURL := startStores(t, f)
		env, folders = append(env, "BELAY_NATS_URL="+natsURL, "BELAY_REDIS_URL="+redisURL), []string{"nats", "redis"}
		front = start("scheduler")
		start("worker")
	}
	calls, err := json.Marshal(startWork(t, testbed.Client{T: t, URL: "http://" + front.Address}))
	check(t, err)
	f.Close()

	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, seenFile), calls, 0o600))
	for _, folder := range folders {
		check(t, os.Rename(f.DataDir(folder), filepath.Join(dir, folder)))
	}
	pack(t, dir, filepath.Join("testdata", fmt.Sprintf("underway-%d-%s.zip", *format, kind)))
}

func TestWorkUnderWayGoesOnWithTheSameKeys(t *testing.T) {
	if *programs != "" {
		writeWork(t, "serve")
		writeWork(t, "fleet")
	}
	paths, _ := filepath.Glob(filepath.Join("testdata", "underway-*.zip"))
	if len(paths) == 0 {
		t.Fatal("there are no folders")
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			f := fleet.ForTest(t)
			unpack(t, path, f.Dir)
			var before []seen
			calls, err := os.ReadFile(filepath.Join(f.Dir, seenFile))
			check(t, errors.Join(err, json.Unmarshal(calls, &before)))
			s := testbed.Serve(t, func(o *server.Options) {
				o.DataDir, o.History.Age = f.DataDir("data"), 0
				if strings.HasSuffix(path, "-fleet.zip") {
					o.DataDir = ""
					o.NATS.URL, o.Redis.URL = startStores(t, f)
				}
			})
			finishWork(t, s.Client, before)
		})
	}
}

func pack(t *testing.T, dir, path string) {
	file, err := os.Create(path)
	check(t, err)
	archive := zip.NewWriter(file)
	check(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
}

func unpack(t *testing.T, path, dir string) {
	archive, err := zip.OpenReader(path)
	check(t, err)
	check(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
}
