package chaos

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// command describes a run of the belay command against the rig.
func (r *rig) command(arguments ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(os.Getenv(binVariable), "belay"), arguments...)
	command.Env = append(slices.Clone(r.env), "BELAY_URL="+r.api.URL)
	return command
}

func (r *rig) belay(arguments ...string) string {
	r.Helper()
	output, err := r.command(arguments...).CombinedOutput()
	if err != nil {
		r.Fatalf("belay %v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func (r *rig) wantBelayToRefuse(reason string, arguments ...string) {
	r.Helper()
	if output, err := r.command(arguments...).CombinedOutput(); err == nil || !strings.Contains(string(output), reason) {
		r.Errorf("belay %v gave %v, want a refusal that says %q:\n%s", arguments, err, reason, output)
	}
}

// loseEverything ends every process, and gives a fleet with single servers empty ones.
func (r *rig) loseEverything() {
	kill(r.fleet.Processes...)
	r.schedulers, r.workers = nil, nil
	for _, p := range r.fleet.Processes {
		r.must(os.RemoveAll(r.fleet.DataDir(p.Name)))
	}
	if r.nats != nil {
		r.addNATS()
		r.addRedis()
	}
}

func randomText(size int) string {
	random := make([]byte, size*3/4)
	_, _ = rand.Read(random)
	return base64.StdEncoding.EncodeToString(random)
}

func TestABackupUnderLoadRestores(t *testing.T) {
	t.Parallel()
	t.Run("serve", func(t *testing.T) {
		r := newRig(t)
		r.addServe(r.fleet.DataDir("data"))
		r.testBackup(func(file string) (said string) {
			said = r.belay("restore", file, "--data", r.fleet.DataDir("restored"))
			r.addServe(r.fleet.DataDir("restored"))
			return said
		})
	})
	t.Run("fleet", func(t *testing.T) {
		r := newFleet(t, 1, 2)
		r.testBackup(func(file string) (said string) {
			said = r.belay("restore", file)
			r.addBelay(1, 2)
			return said
		})
	})
}

// family is a flow of executions that call sub-workflows, fail, and carry large bodies, beside the orders.
type family struct {
	mu       sync.Mutex
	accepted map[string]string
	refused  []string
	stop     func()
}

const childrenEach = 6

func (r *rig) startFamilies() *family {
	for path, saves := range map[string]string{"saved": "all", "unsaved": "none"} {
		step := r.write("child", "&of={{ $json.of }}&row={{ $json.row }}")
		child := r.api.Deploy(sketch.Series(sketch.Called(), step.Retrying(3, 100)).Setting("saveDataSuccessExecution", item.String(saves)).JSON())
		nodes := []sketch.Node{}
		for row := range childrenEach {
			input := fmt.Sprintf(`{"mode":"raw","jsonOutput":"={{ {of: $execution.id, row: %d} }}"}`, row)
			nodes = append(nodes, sketch.New(fmt.Sprint("Input ", row), "set", 3.4, input), sketch.Call(fmt.Sprint("Call ", row), child, "once"))
		}
		r.deploy(path, "onReceived", append(nodes, sketch.Request("Last", http.MethodGet, r.upstream.URL+"/echo?step=last"))...)
	}
	r.deploy("failing", "onReceived", sketch.Wait("Wait", 1.1), sketch.Fail("Fail", "no"))
	r.deploy("large", "onReceived", sketch.NoOp("Nothing"))

	f, large := &family{accepted: map[string]string{}}, `{"text":"`+strings.Repeat("x", 1100<<10)+`"}`
	ctx, cancel := context.WithCancel(r.Context())
	var sending sync.WaitGroup
	api := r.api
	sending.Go(func() {
		for pace := time.Tick(15 * orderEvery); ctx.Err() == nil; <-pace {
			for path, body := range map[string]string{"saved": "", "unsaved": "", "failing": "", "large": large} {
				reply, err := api.Try(http.MethodPost, "/webhook/"+path, body)
				f.mu.Lock()
				if err == nil && reply.Status == http.StatusOK {
					f.accepted[reply.Header.Get(executionHeader)] = path
				} else {
					f.refused = append(f.refused, fmt.Sprint(reply.Status, " ", reply.Text, " ", err))
				}
				f.mu.Unlock()
			}
		}
	})
	f.stop = func() { cancel(); sending.Wait() }
	return f
}

// backUpSlowly holds the server up in the midst of the ledger, so that much happens between the parts of the backup.
func (r *rig) backUpSlowly(meanwhile func()) (file string) {
	command, copied := r.command("backup", "-"), &bytes.Buffer{}
	command.Stderr = os.Stderr
	output, err := command.StdoutPipe()
	r.must(err)
	r.must(command.Start())
	for {
		if _, err := io.CopyN(copied, output, 6<<20); err != nil {
			break
		}
		meanwhile()
	}
	r.must(command.Wait())
	file = filepath.Join(r.TempDir(), "belay.backup")
	r.must(os.WriteFile(file, copied.Bytes(), 0o600))
	return file
}

func (r *rig) testBackup(restore func(file string) string) {
	r.deploy("approval", "onReceived", r.write("ask", "&url={{ encodeURIComponent($execution.resumeUrl) }}"),
		sketch.New("Wait", "wait", 1.1, `{"resume":"webhook"}`), r.write("pay"))
	request := `{"text":"` + randomText(12<<20) + `"}`
	approve := func() testbed.Reply {
		return r.api.Send(http.MethodPost, "/webhook/approval", request, "Idempotency-Key", "approval")
	}
	approval := approve().Header.Get(executionHeader)
	r.awaitStatus(approval, "waiting")
	families := r.startFamilies()
	l := r.startLoad("onReceived")
	// Executions get on during the backup, and yet many do not end, which would hide the states that it caught them in.
	releaseOrders, releaseFamilies := r.hold("notify"), r.hold("last")
	l.progress()

	l.mu.Lock()
	families.mu.Lock()
	began, orders, others := time.Now(), maps.Clone(l.accepted), maps.Clone(families.accepted)
	families.mu.Unlock()
	l.mu.Unlock()
	file := r.backUpSlowly(l.progress)
	l.stop()
	families.stop()
	if len(l.refused)+len(families.refused) > 0 {
		r.Errorf("calls were refused: %v %v", l.refused, families.refused)
	}

	r.loseEverything()
	releaseOrders()
	releaseFamilies()
	said := restore(file)
	r.Log(said)
	if !strings.Contains(said, "All work is paused") || !strings.Contains(r.belay("pause"), "restored from the backup") {
		r.Errorf("the restore does not say that it is paused")
	}
	r.awaitLog(r.schedulers[0], "all work is paused")
	before := len(r.upstream.Calls())
	fresh := r.trigger(carefulPath, `{"order":-2}`)
	r.awaitStatus(fresh, "waiting")
	testbed.Eventually(r, "the queues to empty", func() bool { return r.series(r.schedulers[0], `belay_queue_depth{queue="default"}`) == 0 })
	if calls := r.upstream.Calls(); len(calls) > before {
		r.Errorf("while paused, it called %s", item.JSON(calls[before].Request))
	}
	if slices.Contains(slices.Collect(maps.Values(l.accepted)), fresh) || families.accepted[fresh] != "" {
		r.Errorf("the id %s was given out twice", fresh)
	}
	r.belay("resume", "all", "--rate", "1000/s")

	if repeat := approve().Header.Get(executionHeader); repeat != approval {
		r.Errorf("a repeat of a webhook's key started execution %s", repeat)
	}
	resume, err := url.Parse(r.calls("ask")[0].Query("url"))
	r.must(err)
	r.api.Send(http.MethodGet, resume.RequestURI(), "")
	r.awaitStatus(approval, "success")
	r.wantCalls(approval, "ask", 1)
	r.awaitAllEnded()
	r.auditRestoredOrders(orders, began)
	r.auditRestoredFamilies(others)
}

// awaitAllEnded waits for as long as fewer and fewer executions are open.
func (r *rig) awaitAllEnded() {
	var left []*item.Object
	defer func() {
		for _, execution := range left {
			r.Logf("still open: %s", item.JSON(execution))
		}
	}()
	for before := math.MaxInt; before > 0; {
		testbed.Eventually(r, fmt.Sprintf("one of %d open executions to end", before), func() bool {
			left = append(r.api.List("executions?limit=250&status=running"), r.api.List("executions?limit=250&status=waiting")...)
			open := len(left)
			if open == 0 && r.series(r.schedulers[0], `belay_queue_depth{queue="default"}`) != 0 {
				return false
			}
			fewer := open < before
			before = min(before, open)
			return fewer
		})
	}
}

func (r *rig) letterOf(id string) string {
	var letter testbed.Reply
	testbed.Eventually(r, "the dead letter of execution "+id, func() bool {
		letter = r.api.Ask(http.MethodGet, "dead-letters/"+id, "")
		return letter.Status == http.StatusOK
	})
	return letter.Text
}

func (r *rig) auditRestoredOrders(orders map[int]string, began time.Time) {
	byStep := map[string]map[string][]standin.Call{}
	for _, step := range steps() {
		byStep[step] = groupBy(r.calls(step), "order")
	}
	for order, id := range orders {
		status := r.status(id)
		if status != "success" && (status != "error" || order%2 == 0 || !strings.Contains(r.letterOf(id), "outcome_unknown")) {
			r.Errorf("order %d, execution %s, is %q", order, id, status)
		}
		// A write whose successor had been sent before the backup was recorded by then.
		recorded := false
		for _, step := range slices.Backward(steps()) {
			calls := byStep[step][strconv.Itoa(order)]
			if !sameKey(calls) || len(calls) > 2 || recorded && len(calls) > 1 || status == "success" && calls == nil {
				r.Errorf("order %d called %s %d times; one key: %v", order, step, len(calls), sameKey(calls))
			}
			recorded = recorded || calls != nil && calls[0].At.Before(began)
		}
	}
}

func (r *rig) auditRestoredFamilies(accepted map[string]string) {
	children := groupBy(r.calls("child"), "of")
	for id, path := range accepted {
		switch status := r.status(id); {
		case path == "failing" && status == "error":
			r.letterOf(id)
		case path == "unsaved" && status == "error" && strings.Contains(r.letterOf(id), "state_lost"):
		case status != "success":
			r.Errorf("execution %s of %s is %q", id, path, status)
		case path != "large":
			rows := groupBy(children[id], "row")
			if len(rows) != childrenEach || slices.ContainsFunc(slices.Collect(maps.Values(rows)), func(calls []standin.Call) bool { return !sameKey(calls) }) {
				r.Errorf("execution %s had %d sub-workflows, or one changed its key", id, len(rows))
			}
		}
	}
}

func TestQueuedWorkAndEventsAreRestored(t *testing.T) {
	r := newFleet(t, 1, 0, "BELAY_MAX_QUEUED_TASKS=2")
	r.deploy("order", "onReceived", r.write("charge", "&order={{ $json.body.order }}"))
	js, file := r.jetStream(r.nats), filepath.Join(t.TempDir(), "belay.backup")
	publish := func(order int) {
		_, err := js.Publish(r.Context(), "belay.events.order", fmt.Appendf(nil, `{"order":%d}`, order), jetstream.WithExpectStream("EVENTS"))
		r.must(err)
	}
	stopped := r.trigger("order", `{"order":0}`)
	publish(1)
	r.awaitSeries(r.schedulers[0], "belay_events_waiting", 0)
	testbed.Eventually(r, "the queue to be full", func() bool {
		intake, err := js.Consumer(r.Context(), "EVENTS", "scheduler")
		return err == nil && intake.CachedInfo().NumWaiting == 0 && r.series(r.schedulers[0], `belay_queue_depth{queue="default"}`) == 2
	})
	publish(2)
	r.belay("backup", file)

	r.wantBelayToRefuse("Belay has not yet run on", "restore", file)
	r.wantBelayToRefuse("restores only into a fleet", "restore", file, "--data", r.fleet.DataDir("data"))
	r.loseEverything()
	r.belay("restore", file)
	r.env = append(r.env, "BELAY_MAX_QUEUED_TASKS=100")
	r.addBelay(1, 1)
	r.awaitStatus(stopped, "waiting")
	r.belay("executions", "stop", stopped)
	r.belay("resume", "all")
	r.awaitCalls("charge", 2)
	r.awaitSeries(r.schedulers[0], "belay_events_waiting", 0)
	r.awaitSeries(r.schedulers[0], `belay_queue_depth{queue="default"}`, 0)
	if orders := groupBy(r.calls("charge"), "order"); len(r.calls("charge")) != 2 || orders["1"] == nil || orders["2"] == nil {
		t.Errorf("the orders were charged as %v", orders)
	}
}

func TestABackupOfServeRestoresOnlyWholeAndWithItsKey(t *testing.T) {
	r := newRig(t)
	serve := r.addServe(r.fleet.DataDir("data"))
	credential := r.api.API(http.MethodPost, "credentials", `{"name":"Bank","type":"httpHeaderAuth","data":{"name":"X-Token","value":"hunter2"}}`)
	pay := sketch.New("pay", "httpRequest", 4.2,
		`{"method":"POST","url":"`+r.upstream.URL+`/echo?step=pay","authentication":"genericCredentialType","genericAuthType":"httpHeaderAuth"}`).
		With(`{"credentials":{"httpHeaderAuth":{"id":"` + credential.Text("id") + `","name":"Bank"}}}`)
	r.deploy("order", "onReceived", sketch.Wait("Wait", 2), pay)
	r.belay("pause", "all")
	id := r.trigger("order", "")
	r.awaitStatus(id, "waiting")
	file, dir := filepath.Join(t.TempDir(), "belay.backup"), r.fleet.DataDir("restored")
	r.belay("backup", file)
	serve.Kill()
	whole, err := os.ReadFile(file)
	r.must(err)
	r.wantBelayToRefuse("did not answer", "backup", file)

	damaged := slices.Clone(whole)
	damaged[len(damaged)/2] ^= 0xff
	for _, content := range [][]byte{whole[:len(whole)-1], whole[:len(whole)/2], damaged, []byte("{}"), nil} {
		r.must(os.WriteFile(file+".bad", content, 0o600))
		r.wantBelayToRefuse("not a usable backup", "restore", file+".bad", "--data", dir)
	}
	r.wantBelayToRefuse("nothing in it but the keys", "restore", file, "--data", r.fleet.DataDir("data"))
	r.env = append(r.env, "BELAY_ENCRYPTION_KEY=another-"+testbed.Key)
	r.wantBelayToRefuse("is not the key", "restore", file, "--data", dir)
	r.env = append(r.env, "BELAY_ENCRYPTION_KEY=")
	r.wantBelayToRefuse("BELAY_ENCRYPTION_KEY must be set", "restore", file, "--data", dir)
	r.must(os.Mkdir(dir, 0o700)) // so no refusal has made it
	r.must(os.WriteFile(filepath.Join(dir, "encryption-key"), []byte(testbed.Key+"\n"), 0o600))
	r.belay("restore", file, "--data", dir)

	// The same file also moves `serve` to a fleet.
	r.env = append(r.env, "BELAY_ENCRYPTION_KEY="+testbed.Key)
	r.addNATS()
	r.addRedis()
	r.belay("restore", file)
	r.schedulers = nil
	r.addBelay(1, 1)
	r.belay("resume", "all")
	r.awaitStatus(id, "success")
	if token := item.Text(item.At(r.calls("pay")[0].Request, "headers", "x-token")); token != "hunter2" {
		t.Errorf("the restored credential sent %q", token)
	}
}
