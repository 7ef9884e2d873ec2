package limits

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/server"
)

const mib = 1 << 20

// serveWithin starts a process whose budget is a third of a limit.
func serveWithin(t *testing.T, limit int) testbed.Served {
	return testbed.Serve(t, func(o *server.Options) { o.MemoryLimit = limit })
}

func gauge(c testbed.Client, name string) int {
	c.T.Helper()
	found := regexp.MustCompile(`(?m)^belay_` + name + ` (\S+)$`).FindStringSubmatch(c.Send(http.MethodGet, "/metrics", "").Text)
	if found == nil {
		c.T.Fatalf("there is no metric %s", name)
	}
	value, _ := strconv.ParseFloat(found[1], 64)
	return int(value)
}

// insist calls a webhook until it is not told to come again.
func insist(c testbed.Client, path, body string, headers ...string) (reply testbed.Reply) {
	c.T.Helper()
	testbed.Eventually(c.T, "room for a call", func() bool {
		reply = c.Send(http.MethodPost, "/webhook/"+path, body, headers...)
		return reply.Status != http.StatusTooManyRequests
	})
	return reply
}

func awaitSuccesses(c testbed.Client, workflowID string, count int) {
	c.T.Helper()
	testbed.Eventually(c.T, "every execution to succeed", func() bool {
		if letters := c.List("dead-letters?workflowId=" + workflowID); len(letters) > 0 {
			c.T.Fatalf("one failed: %s", letters[0].Text("message"))
		}
		return len(c.List("executions?status=success&workflowId="+workflowID)) == count
	})
	testbed.Eventually(c.T, "all memory to be given back", func() bool { return gauge(c, "memory_in_use_bytes") == 0 })
}

func TestLargeWorkWaitsForRoomAndLeavesSomeForOthers(t *testing.T) {
	t.Parallel()
	const limit, count = 48 * mib, 8
	first := sketch.New("First", "limit", 1, `{}`)
	get := func(api, path string) sketch.Node { return sketch.Request("Get", "GET", api+path) }
	hold := func(api string) sketch.Node { return sketch.Request("Hold", "GET", api+"/hold") }
	for name, load := range map[string]struct {
		body, contentType string
		nodes             func(api string) []sketch.Node
	}{
		"csv": {"a,b,c\n" + strings.Repeat("1,2,3\n", 10_000), "text/csv", func(api string) []sketch.Node {
			return []sketch.Node{sketch.New("Read", "extractFromFile", 1, `{"operation":"csv"}`), first, hold(api)}
		}},
		"journal":  {strings.Repeat("x", 2*mib), "application/pdf", func(api string) []sketch.Node { return []sketch.Node{hold(api)} }},
		"download": {"{}", "application/json", func(api string) []sketch.Node { return []sketch.Node{get(api, "/file"), hold(api)} }},
		"json":     {"{}", "application/json", func(api string) []sketch.Node { return []sketch.Node{get(api, "/json"), hold(api)} }},
		"script": {"{}", "application/json", func(api string) []sketch.Node {
			return []sketch.Node{sketch.Code("Big", "const heap = new ArrayBuffer(5e6); await this.helpers.httpRequest({url: '"+api+"/hold'}); return [{n: heap.byteLength}];")}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, api, held := serveWithin(t, limit), testbed.NewUpstream(t), make(chan struct{})
			release := sync.OnceFunc(func() { close(held) })
			defer release()
			api.Intercept = func(w http.ResponseWriter, r *http.Request, _ standin.Call) bool {
				switch r.URL.Path {
				case "/file":
					w.Header().Set("Content-Type", "application/pdf")
					_, _ = w.Write(make([]byte, 2*mib))
				case "/json":
					w.Header().Set("Content-Type", "application/json")
					fmt.Fprintf(w, `{"list":[%s{}]}`, strings.Repeat("{},", 40_000))
				default:
					<-held
				}
				return true
			}
			id := s.Deploy(sketch.Series(append([]sketch.Node{hook("large")}, load.nodes(api.URL)...)...).JSON())
			s.Deploy(sketch.Series(sketch.Webhook("other", "lastNode"), sketch.Code("Measure", "return [{n: $json.body.length}];")).JSON())

			// The calls all wait on TASKS before any begins, so that none is refused.
			s.API(http.MethodPost, "pauses/workflow/"+id, `{"reason":"to gather the load"}`)
			for range count {
				insist(s.Client, "large", load.body, "Content-Type", load.contentType)
			}
			s.API(http.MethodDelete, "pauses/workflow/"+id, "")
			testbed.Eventually(t, "work to wait for room", func() bool { return gauge(s.Client, "waiting_for_memory") > 0 })
			if reply := s.Send(http.MethodPost, "/webhook/other", strings.Repeat("x", 100_000), "Content-Type", "text/plain"); reply.Text != `{"n":100000}` {
				t.Errorf("another workflow answered %d %.200s", reply.Status, reply.Text)
			}
			if used := gauge(s.Client, "memory_in_use_bytes"); used > limit {
				t.Errorf("%d MiB are in use", used/mib)
			}
			release()
			awaitSuccesses(s.Client, id, count)
		})
	}
}

func TestParallelDownloadsStopAtWhatTheProcessCanHold(t *testing.T) {
	t.Parallel()
	s, api := serveWithin(t, 24*mib), testbed.NewUpstream(t)
	api.Intercept = func(w http.ResponseWriter, _ *http.Request, _ standin.Call) bool {
		_, _ = w.Write(make([]byte, 5*mib))
		return true
	}
	id := s.Deploy(sketch.Series(hook("in"), sketch.Rows(), sketch.Request("Get", "GET", api.URL)).JSON())
	s.Send(http.MethodPost, "/webhook/in", `{"rows":[1,2,3,4]}`)
	if letter := failure(s.Client, id); letter.Text("code") != "limit_exceeded" || !strings.Contains(letter.Text("message"), "BELAY_MEMORY_LIMIT") {
		t.Errorf("it failed with %s: %s", letter.Text("code"), letter.Text("message"))
	}
}

// beginUpload sends a call's head and a part of its body.
func beginUpload(c testbed.Client, path string, length, sent int) net.Conn {
	c.T.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL, "http://"))
	if err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	const request = "POST %s HTTP/1.1\r\nHost: belay\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s"
	if _, err := fmt.Fprintf(conn, request, path, length, strings.Repeat("x", sent)); err != nil {
		c.T.Fatal(err)
	}
	return conn
}

func statusOn(t *testing.T, conn net.Conn) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestCallersPastTheBudgetGet429(t *testing.T) {
	t.Parallel()
	s := serveWithin(t, 24*mib)
	id := s.Deploy(sketch.Series(hook("in")).JSON())
	s.Deploy(sketch.Series(hook("other")).JSON())
	var uploads []net.Conn
	for i := range 2 { // one fills the workflow's share, and one overdraws
		uploads = append(uploads, beginUpload(s.Client, "/webhook/in", 4*mib, mib))
		testbed.Eventually(t, "an upload to be counted", func() bool { return gauge(s.Client, "memory_in_use_bytes") > (i+1)*4*mib })
	}
	large := strings.Repeat("x", 3*mib/2)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, large)
	_ = packer.Close()
	reply := s.Send(http.MethodPost, "/webhook/in", packed.String(), "Content-Type", "text/plain", "Content-Encoding", "gzip")
	if reply.Status != http.StatusTooManyRequests || reply.Header.Get("Retry-After") == "" || !strings.Contains(reply.Text, "BELAY_MEMORY_LIMIT") {
		t.Errorf("a small gzip body got %d %v %s", reply.Status, reply.Header, reply.Text)
	}
	if status := statusOn(t, beginUpload(s.Client, "/webhook/in", 15*mib, 15*mib)); status != http.StatusTooManyRequests {
		t.Errorf("a caller that sends all before it reads got %d", status)
	}
	for path, body := range map[string]string{"in": "small", "other": large[:200_000]} {
		if reply := s.Send(http.MethodPost, "/webhook/"+path, body, "Content-Type", "text/plain"); reply.Status != http.StatusOK {
			t.Errorf("%s: %d %s", path, reply.Status, reply.Text)
		}
	}
	for _, upload := range uploads {
		_ = upload.Close()
	}
	insist(s.Client, "in", packed.String(), "Content-Type", "text/plain", "Content-Encoding", "gzip")
	awaitSuccesses(s.Client, id, 2)
}

func TestLargeFailuresAllGiveTheirLettersWithinTheBudget(t *testing.T) {
	t.Parallel()
	const count = 6
	s := serveWithin(t, 30*mib)
	handler := s.Deploy(sketch.Series(sketch.ErrorTrigger(), sketch.NoOp("Hear")).JSON())
	id := s.Deploy(sketch.Series(hook("in"), sketch.Wait("Park", 1.1), sketch.Fail("Refuse", "no")).HandledBy(handler).JSON())
	for range count {
		insist(s.Client, "in", strings.Repeat("x", 2*mib), "Content-Type", "application/pdf")
	}
	testbed.Eventually(t, "every dead letter", func() bool { return len(s.List("dead-letters?workflowId="+id)) == count })
	awaitSuccesses(s.Client, handler, count)
}

func TestACallerThatStallsIsDropped(t *testing.T) {
	t.Parallel()
	const limit = 500 * time.Millisecond
	s := testbed.Serve(t, func(o *server.Options) { o.Limits.StallTime = limit })
	s.Deploy(sketch.Series(sketch.Webhook("slow", "lastNode"), sketch.Wait("Pause", 2*limit.Seconds())).JSON())
	s.Deploy(sketch.Series(sketch.Webhook("large", "lastNode"), sketch.Code("Make", "return [{text: 'x'.repeat(12e6)}];")).JSON())

	for path, want := range map[string]int{"/webhook/slow": http.StatusRequestTimeout, "/webhook/none": http.StatusNotFound, "/api/v1/workflows": http.StatusUnauthorized} {
		upload := beginUpload(s.Client, path, 200_000, 100_000)
		if status := statusOn(t, upload); status != want {
			t.Errorf("%s answered %d, want %d", path, status, want)
		}
		if _, err := io.ReadAll(upload); err != nil {
			t.Errorf("%s kept its connection: %v", path, err)
		}
	}
	if used := gauge(s.Client, "memory_in_use_bytes"); used != 0 {
		t.Errorf("the uploads kept %d bytes", used)
	}
	if status := statusOn(t, beginUpload(s.Client, "/webhook/slow", 10, 10)); status != http.StatusOK {
		t.Errorf("a caller that waited for a slow answer got %d", status)
	}

	deaf := beginUpload(s.Client, "/webhook/large", 1, 1)
	testbed.Eventually(t, "a caller that reads nothing to be dropped", func() bool {
		_, err := deaf.Write([]byte("\r\n"))
		return err != nil
	})
}

func TestALargeAnswerCountsUntilItsCallerHasReadIt(t *testing.T) {
	t.Parallel()
	const size = 12 * mib
	s, api := testbed.Serve(t), testbed.NewUpstream(t)
	api.Intercept = func(w http.ResponseWriter, _ *http.Request, _ standin.Call) bool {
		_, _ = io.WriteString(w, strings.Repeat("x", size))
		return true
	}
	id := s.Deploy(sketch.Series(sketch.Webhook("large", "lastNode"), sketch.Request("Get", "GET", api.URL)).JSON())
	response, err := http.ReadResponse(bufio.NewReader(beginUpload(s.Client, "/webhook/large", 1, 1)), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	s.Ended(id, 1)
	testbed.Eventually(t, "three copies of the answer to be all that is counted", func() bool {
		return gauge(s.Client, "memory_in_use_bytes")/mib == 3*size/mib
	})
	if got, err := io.Copy(io.Discard, response.Body); got < size || err != nil {
		t.Errorf("the caller got %d bytes: %v", got, err)
	}
	awaitSuccesses(s.Client, id, 1)
}

func TestABurstOfScriptsLeavesOtherWorkflowsTheirTurn(t *testing.T) {
	t.Parallel()
	s := testbed.Serve(t)
	heavy := s.Deploy(sketch.Series(hook("heavy"), sketch.Code("Spin", "for (;;) {}")).JSON())
	s.Deploy(sketch.Series(sketch.Webhook("light", "lastNode"), sketch.Code("Add", "return [{n: 1 + 1}];")).JSON())
	const waiting = 20
	for range waiting + runtime.GOMAXPROCS(0) {
		s.Send(http.MethodPost, "/webhook/heavy", "{}")
	}
	testbed.Eventually(t, "scripts to wait for a processor", func() bool { return gauge(s.Client, "waiting_for_processors") >= waiting })
	if reply := s.Send(http.MethodPost, "/webhook/light", "{}"); reply.Text != `{"n":2}` {
		t.Errorf("another workflow answered %d %s", reply.Status, reply.Text)
	}
	testbed.Eventually(t, "a stop to end the scripts that wait", func() bool {
		s.API(http.MethodPost, "executions/stop", `{"status":["running"],"workflowId":"`+heavy+`"}`)
		return len(s.List("executions?status=canceled&workflowId="+heavy)) == waiting+runtime.GOMAXPROCS(0)
	})
}

// Scripts that hold their heaps overload the worker, so that those which come later go by way of the overflow lane.
func TestAWorkflowThatOverloadsItsWorkerLeavesSlotsForOthers(t *testing.T) {
	t.Parallel()
	const slots, first, later = 24, 14, 40
	s := testbed.Serve(t, func(o *server.Options) { o.MemoryLimit, o.Slots = 12*mib, slots })
	api, held := testbed.NewUpstream(t), make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	api.Intercept = func(http.ResponseWriter, *http.Request, standin.Call) bool {
		<-held
		return true
	}
	id := s.Deploy(sketch.Series(hook("heavy"), sketch.Code("Call", "await this.helpers.httpRequest({url: '"+api.URL+"'}); return [{}];")).JSON())
	s.Deploy(sketch.Series(sketch.Webhook("light", "lastNode")).JSON())
	for range first {
		s.Send(http.MethodPost, "/webhook/heavy", "{}")
	}
	testbed.Eventually(t, "a line", func() bool { return gauge(s.Client, "waiting_for_memory") >= first-4 })
	began := time.Now()
	testbed.Eventually(t, "the line to count as slow", func() bool { return time.Since(began) > time.Second })
	for range later {
		s.Send(http.MethodPost, "/webhook/heavy", "{}")
	}
	if reply := s.Send(http.MethodPost, "/webhook/light", "{}"); reply.Status != http.StatusOK {
		t.Errorf("another workflow answered %d %s", reply.Status, reply.Text)
	}
	release()
	awaitSuccesses(s.Client, id, first+later)
	if calls := len(api.Calls()); calls != first+later {
		t.Errorf("%d calls were made", calls)
	}
}

// Endless scripts keep the worker busy, though none of their workflows overloads it. A burst of large calls goes by way of the overflow lane.
func TestOverflowGoesOnWhileAWorkerStaysBusy(t *testing.T) {
	const scriptsEach, waiting, burst = 4, 12, 12
	s := testbed.Serve(t)
	for i := 0; i < runtime.GOMAXPROCS(0)+waiting; i += scriptsEach {
		path := fmt.Sprint("endless", i)
		id := s.Deploy(sketch.Series(hook(path), sketch.Code("Spin", "for (;;);")).JSON())
		defer s.API(http.MethodPost, "executions/stop", `{"workflowId":"`+id+`","status":["running"]}`)
		for range scriptsEach {
			s.Send(http.MethodPost, "/webhook/"+path, "{}")
		}
	}
	testbed.Eventually(t, "a line", func() bool { return gauge(s.Client, "waiting_for_processors") >= waiting })
	id := s.Deploy(sketch.Series(hook("large")).JSON())
	var callers sync.WaitGroup
	for range burst {
		callers.Go(func() { s.Send(http.MethodPost, "/webhook/large", `{"text":"`+strings.Repeat("x", 600<<10)+`"}`) })
	}
	callers.Wait()
	testbed.Eventually(t, "the whole burst", func() bool { return len(s.List("executions?status=success&workflowId="+id)) == burst })
}
