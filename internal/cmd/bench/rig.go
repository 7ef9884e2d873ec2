package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

const key = "a-key-for-benchmarks-that-is-long-enough"

// rig is one scenario's processes, and the API that its workflows call.
type rig struct {
	fleet.Fleet
	// front is the process that takes webhooks.
	front  *fleet.Process
	env    []string
	client *http.Client
	// key is the front's API key, and orders numbers the requests of jobs.
	key    string
	orders atomic.Int64
	// delay is added to each sync and round trip of the stores that are started from now on, the latter by links.
	delay time.Duration
	links []net.Listener

	api string
	// calls counts the API's successful calls, and mostAtOnce those that were ever under way together.
	calls, atOnce, mostAtOnce atomic.Int64
	// alerts gets the time of each call to /alert.
	alerts chan time.Time
}

func withRig(run func(*rig)) {
	r := &rig{
		Fleet: fleet.Fleet{Dir: must(os.MkdirTemp("", "belay-bench-"))}, env: []string{"BELAY_API_KEY=" + key, "BELAY_ENCRYPTION_KEY=" + key},
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}, alerts: make(chan time.Time, 100), key: key,
	}
	defer os.RemoveAll(r.Dir)
	api := httptest.NewUnstartedServer(http.HandlerFunc(r.answer))
	api.Config.ConnState = keepLittleUnsent
	api.Start()
	defer api.Close()
	defer r.Close()
	r.api = api.URL
	run(r)
	for _, link := range r.links {
		check(link.Close())
	}
}

// keepLittleUnsent keeps downloads that wait from using up the memory of all this machine's sockets, as a remote server could not.
func keepLittleUnsent(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		check(conn.(*net.TCPConn).SetWriteBuffer(128 << 10))
	}
}

// zeros is an endless file.
type zeros struct{}

func (zeros) Read(into []byte) (int, error) {
	clear(into)
	return len(into), nil
}

// answer takes ?ms= to be slow, ?fail=true to fail, and ?bytes= to send a file.
func (r *rig) answer(w http.ResponseWriter, request *http.Request) {
	received, _ := io.Copy(io.Discard, request.Body)
	query := request.URL.Query()
	number := func(name string) int {
		n, _ := strconv.Atoi(query.Get(name))
		return n
	}
	if wait := number("ms"); wait > 0 {
		if now := r.atOnce.Add(1); now > r.mostAtOnce.Load() {
			r.mostAtOnce.Store(now)
		}
		time.Sleep(time.Duration(wait) * time.Millisecond)
		r.atOnce.Add(-1)
	}
	switch {
	case request.URL.Path == "/alert":
		r.alerts <- time.Now()
	case query.Get("fail") == "true":
		w.WriteHeader(http.StatusServiceUnavailable)
	case number("bytes") > 0:
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", query.Get("bytes"))
		_, _ = io.CopyN(w, zeros{}, int64(number("bytes")))
	default:
		r.calls.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"received":%d}`, received)
	}
}

func started(p *fleet.Process, err error) *fleet.Process {
	check(err)
	check(p.Start())
	return p
}

func (r *rig) serve() {
	r.front = started(r.Belay("serve", "", r.env, filepath.Join(*bin, "belay"), "serve", "--data", r.DataDir("serve")))
}

// stores starts NATS, Redis and a scheduler.
func (r *rig) stores() {
	store := func(p *fleet.Process) (address string) {
		p.Command = r.withSlowDisk(p.Command)
		if r.delay > 0 {
			p.Env = []string{"PATH=" + os.Getenv("PATH")}
		}
		return r.overSlowLink(started(p, nil).Address)
	}
	r.env = append(r.env, "BELAY_NATS_URL=nats://"+store(must(r.NATS("nats"))), "BELAY_REDIS_URL=redis://"+store(must(r.Redis("redis"))))
	r.front = started(r.Belay("scheduler", "", r.env, filepath.Join(*bin, "scheduler")))
}

func (r *rig) worker(env ...string) *fleet.Process {
	return started(r.Belay(fmt.Sprint("worker", len(r.Processes)), "", append(env, r.env...), filepath.Join(*bin, "worker")))
}

func (r *rig) send(method, url, body string) (int, string) {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	if strings.Contains(url, "/api/") {
		request.Header.Set("X-N8N-API-KEY", r.key)
	}
	response, err := r.client.Do(request)
	check(err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// ask calls the front process, and needs a 200.
func (r *rig) ask(method, path, body string) string {
	status, answer := r.send(method, "http://"+r.front.Address+path, body)
	if status != http.StatusOK {
		panic(fmt.Sprintf("%s %s: %d %.300s", method, path, status, answer))
	}
	return answer
}

func (r *rig) call(path, body string) string { return r.ask(http.MethodPost, "/webhook/"+path, body) }

func (r *rig) get(path string) item.Value {
	return must(item.Parse(r.ask(http.MethodGet, "/api/v1/"+path, "")))
}

func (r *rig) rowsAt(path string) int { return len(item.AsArray(item.At(r.get(path), "data"))) }

func (r *rig) deploy(w *sketch.Workflow) string { return r.publish(w.JSON()) }

func (r *rig) publish(export string) string {
	id := item.Text(item.At(must(item.Parse(r.ask(http.MethodPost, "/api/v1/workflows", export))), "id"))
	r.ask(http.MethodPost, "/api/v1/workflows/"+id+"/activate", "{}")
	return id
}

func (r *rig) setRules(policies string) {
	r.ask(http.MethodPut, "/api/v1/policies", `{"source":`+strconv.Quote(policies)+`}`)
}

// flood makes count calls, 256 at a time.
func (r *rig) flood(path string, count int) {
	var sent atomic.Int64
	r.loop(256, func() bool { return sent.Add(1) <= int64(count) && r.call(path, "{}") != "" })
}

// rate calls in a closed loop for a time, and returns the calls a second.
func (r *rig) rate(path string, width int, length time.Duration) float64 {
	var answered atomic.Int64
	began := time.Now()
	r.loop(width, func() bool {
		r.call(path, "{}")
		return answered.Add(1) > 0 && time.Since(began) < length
	})
	return float64(answered.Load()) / time.Since(began).Seconds()
}

func (r *rig) loop(width int, again func() bool) {
	var callers sync.WaitGroup
	for range width {
		callers.Go(func() {
			for more := true; more; {
				more = again()
			}
		})
	}
	callers.Wait()
}

func numberAfter(label, text string) float64 {
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(label) + `\s+(\S+)`).FindStringSubmatch(text)
	if found == nil {
		return 0
	}
	return must(strconv.ParseFloat(found[1], 64))
}

func (r *rig) metric(p *fleet.Process, name string) float64 {
	_, text := r.send(http.MethodGet, "http://"+p.Address+"/metrics", "")
	return numberAfter(name, text)
}
