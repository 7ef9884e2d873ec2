package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

// slowestAllowed is how long a workflow may take to answer beside another's overload.
const slowestAllowed = 2 * time.Second

// podLimits are the manifests' memory limits in MiB, by the name of the process.
func podLimits() map[string]float64 {
	return map[string]float64{"nats": 2048, "redis": 4096, "scheduler": 2048, "worker": 3072, "error-worker": 3072}
}

// overload gives a fleet with the manifests' limits far more of each kind of work than it can hold.
// It fails if a process passes its limit, or if another workflow answers late.
func overload(*rig) {
	loads := []struct {
		name string
		send func(*siege)
	}{{"uploads", uploads}, {"downloads", downloads}, {"bodies", bodies}, {"scripts", scripts}, {"failures", failures}}
	var faults []string
	for _, load := range loads {
		if *onlyLoad == "" || *onlyLoad == load.name {
			withRig(func(r *rig) { faults = append(faults, besiege(r, load.name, load.send)...) })
		}
	}
	if faults != nil {
		panic(strings.Join(faults, "\n"))
	}
}

// siege is one load on one fleet. Its context ends when the load has been watched for long enough.
type siege struct {
	*rig
	ctx         context.Context
	errorWorker *fleet.Process
	callers     sync.WaitGroup
	workflow    string
	// sent counts the calls that were made, of which accepted got a 200. refusals counts each 429.
	sent, accepted, refusals, broken atomic.Int64
	// lastBreak is how the latest of the broken calls ended.
	lastBreak atomic.Pointer[error]
}

func besiege(r *rig, name string, send func(*siege)) (faults []string) {
	nats := must(r.NATS("nats"))
	nats.Env = []string{"GOMEMLIMIT=1600MiB"}
	r.env = append(r.env, "BELAY_NATS_URL=nats://"+started(nats, nil).Address, "BELAY_REDIS_URL=redis://"+started(r.Redis("redis", "maxmemory 2gb")).Address)
	pod := func(name, program string, args ...string) *fleet.Process {
		env := append(slices.Clone(r.env), fmt.Sprintf("BELAY_MEMORY_LIMIT=%.0fMiB", podLimits()[name]))
		return started(r.Belay(name, "", env, append([]string{filepath.Join(*bin, program)}, args...)...))
	}
	r.front = pod("scheduler", "scheduler")
	pod("worker", "worker", "--role", "tasks")
	s := &siege{rig: r, errorWorker: pod("error-worker", "worker", "--role", "errors")}
	r.deploy(sketch.Series(sketch.Webhook("other", "lastNode"), sketch.Code("Shape", "return [{ n: 1 }];"), sketch.Request("Call", "POST", r.api)))

	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(context.Background(), *watchTime)
	defer cancel()
	s.callers.Go(func() { send(s) })
	var slowest time.Duration
	for ; s.ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		slowest = max(slowest, timed(func() {
			if status, answer := r.send(http.MethodPost, "http://"+r.front.Address+"/webhook/other", "{}"); status != http.StatusOK {
				faults = append(faults, fmt.Sprintf("%s: another workflow got %d %s", name, status, answer))
			}
		}))
	}
	s.callers.Wait()
	if slowest >= slowestAllowed {
		faults = append(faults, fmt.Sprintf("%s: another workflow answered after %.0f ms", name, ms(slowest)))
	}
	if broken := s.broken.Load(); broken > 0 {
		faults = append(faults, fmt.Sprintf("%s: %d calls got neither 200 nor 429, such as: %v", name, broken, *s.lastBreak.Load()))
	}

	fmt.Printf("%s: %d calls, %d accepted after %d refusals; %d succeeded and %d failed; another workflow's slowest answer %.0f ms\n  peaks:",
		name, s.sent.Load(), s.accepted.Load(), s.refusals.Load(), s.count("executions?status=success&"), s.count("dead-letters?"), ms(slowest))
	for _, p := range r.Processes {
		peak := procMB(p, "status", "VmHWM") * 1e6 / (1 << 20) // this fails for a process that has died
		fmt.Printf("  %s %.0f MiB", p.Name, peak)
		if peak > podLimits()[p.Name] {
			faults = append(faults, fmt.Sprintf("%s: %s reached %.0f MiB", name, p.Name, peak))
		}
	}
	if fmt.Println(); faults != nil {
		fmt.Printf("the scheduler's log ends:\n%s", r.front.LogTail())
	}
	return faults
}

// count counts the rows of a list that belong to the load's workflow.
func (s *siege) count(list string) (rows int) {
	for cursor := ""; ; {
		page := s.get(list + "limit=1000&workflowId=" + s.workflow + cursor)
		rows += len(item.AsArray(item.At(page, "data")))
		next := item.Text(item.At(page, "nextCursor"))
		if next == "" {
			return rows
		}
		cursor = "&cursor=" + next
	}
}

func (s *siege) deployLoad(nodes ...sketch.Node) {
	s.workflow = s.deploy(sketch.Series(append([]sketch.Node{sketch.Webhook("load", "onReceived")}, nodes...)...))
}

// storm makes count calls, width at a time. Each comes again for as long as it gets 429.
func (s *siege) storm(count, width int, body []byte, header http.Header) {
	var begun atomic.Int64
	s.sent.Add(int64(count))
	s.loop(width, func() bool {
		if begun.Add(1) > int64(count) {
			return false
		}
		for s.post(body, header) == http.StatusTooManyRequests {
			s.refusals.Add(1)
			time.Sleep(time.Second)
		}
		return s.ctx.Err() == nil
	})
}

func (s *siege) post(body []byte, header http.Header) (status int) {
	request := must(http.NewRequestWithContext(s.ctx, http.MethodPost, "http://"+s.front.Address+"/webhook/load", bytes.NewReader(body)))
	request.Header = header
	response, err := s.client.Do(request)
	if err == nil {
		status, err = response.StatusCode, errors.New(response.Status)
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
	if status == http.StatusOK {
		s.accepted.Add(1)
	} else if status != http.StatusTooManyRequests && s.ctx.Err() == nil {
		s.lastBreak.Store(&err)
		s.broken.Add(1)
	}
	return status
}

func ofType(contentType string) http.Header { return http.Header{"Content-Type": {contentType}} }

func uploads(s *siege) {
	s.deployLoad(sketch.New("Read", "extractFromFile", 1, `{"operation":"csv"}`), sketch.New("First", "limit", 1, `{}`), sketch.Request("Tell", "POST", s.api+"/?ms=3000"))
	csv := []byte("id,a,b,c,d,e\n")
	for row := range 560_000 {
		csv = fmt.Appendf(csv, "%d,1,22,x,y,3\n", row)
	}
	s.storm(160, 160, csv, ofType("text/csv"))
}

func downloads(s *siege) {
	s.deployLoad(sketch.Rows(), sketch.New("Download", "httpRequest", 4.2, fmt.Sprintf(`{"url":"%s/?bytes=%d"}`, s.api, 6<<20)))
	s.storm(10, 10, []byte(`{"rows":[`+strings.Repeat("{},", 63)+`{}]}`), ofType("application/json"))
}

func bodies(s *siege) {
	s.deployLoad()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(io.WriteString(packer, "["+strings.Repeat("{},", 5_000_000)+"{}]"))
	check(packer.Close())
	s.callers.Go(func() {
		s.storm(60, 60, packed.Bytes(), http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}})
	})
	s.storm(400, 400, []byte(`{"text":"`+strings.Repeat("x", 10_000_000)+`"}`), ofType("application/json"))
}

func scripts(s *siege) {
	s.deployLoad(sketch.Code("Work", "const heap = new Uint8Array(2e7).fill(1); let x = 0; for (let i = 0; i < 2e6; i++) x = (x * 31 + heap[i]) % 1000003; return [{ x }];"))
	s.storm(3000, 32, []byte("{}"), ofType("application/json"))
}

// failures gathers its backlog for two thirds of the time, while no worker writes dead letters.
func failures(s *siege) {
	handler := s.deploy(sketch.Series(sketch.ErrorTrigger(), sketch.Request("Alert", "POST", s.api)))
	s.workflow = s.deploy(sketch.Series(sketch.Webhook("load", "onReceived"), sketch.Fail("Refuse", "no")).HandledBy(handler))
	check(s.errorWorker.Stop())
	s.callers.Go(func() {
		time.Sleep(*watchTime * 2 / 3)
		check(s.errorWorker.Start())
	})
	s.storm(400, 4, make([]byte, 10_000_000), ofType("application/pdf"))
}
