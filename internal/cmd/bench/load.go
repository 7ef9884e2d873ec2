package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

func (r *rig) deployCall(path, mode, query string) string {
	return r.deploy(sketch.Series(sketch.Webhook(path, mode), sketch.Request("Call", "POST", r.api+"/?"+query)))
}

func inFlight(r *rig) {
	r.stores()
	worker := r.worker()
	r.deployCall("slow", "onReceived", "ms=1000")
	const count = 30_000
	took := timed(func() {
		r.flood("slow", count)
		await("the calls", func() bool { return r.calls.Load() == count })
	})
	fmt.Printf("%d one-second calls in %.1f s; most in flight %d; worker peak %.0f MB\n", count, took.Seconds(), r.mostAtOnce.Load(), procMB(worker, "status", "VmHWM"))
}

func workers(r *rig) {
	r.stores()
	r.deployCall("slow", "lastNode", "ms=250")
	running := 0
	for _, count := range []int{1, 2, 4, 8} {
		for ; running < count; running++ {
			r.worker("BELAY_SLOTS=16")
		}
		fmt.Printf("%d workers of 16 slots, 250 ms a call: %6.1f executions/s\n", count, r.rate("slow", 256, 10*time.Second))
	}
}

func waiting(r *rig) {
	r.stores()
	worker := r.worker()
	r.deployCall("quick", "lastNode", "")
	id := r.deploy(sketch.Series(sketch.Webhook("wait", "onReceived"), sketch.Wait("Pause", 86400)))
	r.rate("quick", 256, 2*time.Second)
	before := r.rate("quick", 256, 8*time.Second)
	const count = 100_000
	r.flood("wait", count)
	await("every execution to park", func() bool { return r.metric(worker, "go_goroutines") < 1500 })
	r.rate("quick", 256, 2*time.Second)
	after := r.rate("quick", 256, 8*time.Second)
	page := median(3, func() { r.get("executions?status=waiting&workflowId=" + id) })
	fmt.Printf("%.0f executions/s alone, %.0f beside %d waiting executions; a page of those takes %.0f ms\n", before, after, count, ms(page))
}

func backlogAndHistory(r *rig) {
	r.stores()
	worker := r.worker()
	id := r.deployCall("steady", "lastNode", "")
	r.deployCall("burst", "onReceived", "")
	handler := r.deploy(sketch.Series(sketch.ErrorTrigger(), sketch.Request("Alert", "POST", r.api+"/alert")))
	r.deploy(sketch.Series(sketch.Webhook("fails", "lastNode"), sketch.Fail("Refuse", "no")).HandledBy(handler))
	r.deploy(sketch.Series(sketch.Webhook("letters", "onReceived"), sketch.Fail("Refuse", "no")))
	r.deploy(sketch.Series(sketch.Webhook("filler", "lastNode")))
	r.rate("steady", 256, 2*time.Second)
	empty := r.rate("steady", 256, 10*time.Second)

	check(worker.Stop())
	r.flood("burst", *backlog)
	done := r.calls.Load() + int64(*backlog)
	var answer, alert time.Duration
	drained := timed(func() {
		check(worker.Start())
		for ; r.calls.Load() < done; time.Sleep(500 * time.Millisecond) {
			began := time.Now()
			r.send(http.MethodPost, "http://"+r.front.Address+"/webhook/fails", "{}")
			failed := time.Now()
			answer, alert = max(answer, failed.Sub(began)), max(alert, (<-r.alerts).Sub(failed))
		}
	})
	fmt.Printf("%.0f executions/s on an empty store; a backlog of %d drains at %.0f\n", empty, *backlog, float64(*backlog)/drained.Seconds())
	fmt.Printf("meanwhile, at worst: another workflow answers in %.0f ms, and its error workflow calls out %.0f ms later\n", ms(answer), ms(alert))

	r.flood("letters", *backlog/50)
	r.flood("filler", *backlog)
	full := r.rate("steady", 256, 10*time.Second)
	one := item.Text(item.At(item.AsArray(item.At(r.get("executions?limit=1&workflowId="+id), "data"))[0], "id"))
	for _, path := range []string{"executions?status=success&workflowId=" + id, "executions?status=error", "executions/" + one + "?includeData=true", "dead-letters/groups"} {
		fmt.Printf("with %d in history: %6.1f ms for %s\n", 2**backlog, ms(median(11, func() { r.get(path) })), path)
	}
	fmt.Printf("%.0f executions/s on the full store\n", full)
}

// soak keeps history small, so that it is full, as in a system that has run for long, well before the end.
func soak(r *rig) {
	r.env = append(r.env, "BELAY_HISTORY_COUNT=100000")
	r.stores()
	r.worker()
	r.deploy(sketch.Series(sketch.Webhook("mixed", "lastNode"), sketch.Code("Shape", "return [{ n: Math.random() }];"),
		sketch.Request("Primary", "POST", r.api+"/?fail={{ $json.n < 0.1 }}").ErrorOutput()).Branch("Primary", 1, sketch.Request("Backup", "POST", r.api)))
	const samples = 10
	for sample := 1; sample <= samples; sample++ {
		fmt.Printf("%6s %6.0f executions/s", *soakTime*time.Duration(sample)/samples, r.rate("mixed", 64, *soakTime/samples))
		for _, p := range r.Processes {
			fmt.Printf("  %s %4.0f MB", p.Name, procMB(p, "status", "RssAnon"))
		}
		fmt.Println()
	}
}
