package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
)

func payloads(r *rig) {
	r.stores()
	worker := r.worker()
	r.deploy(sketch.Series(sketch.Webhook("body", "lastNode"), set("Length", "$json.body.text.length")))
	body := `{"text":"` + strings.Repeat("x", 10_000_000) + `"}`
	fmt.Printf("a 10 MB webhook body: %.0f ms\n", ms(median(3, func() { r.call("body", body) })))

	r.deploy(sketch.Series(sketch.Webhook("file", "lastNode"),
		sketch.New("Download", "httpRequest", 4.2, `{"url":"`+r.api+`/?bytes=100000000","options":{"response":{"response":{"responseFormat":"file"}}}}`),
		sketch.New("Upload", "httpRequest", 4.2, `{"method":"POST","url":"`+r.api+`","sendBody":true,"contentType":"binaryData","inputDataFieldName":"data"}`)))
	var answer string
	took := timed(func() { answer = r.call("file", "{}") })
	time.Sleep(5 * time.Second) // history follows the answer, and counts towards the peak
	fmt.Printf("a 100 MB download passed on: %.0f ms, %s, worker peak %.0f MB\n", ms(took), answer, procMB(worker, "status", "VmHWM"))
}

// runaways runs executions that would never end, several of each at once, under the default limits.
func runaways(r *rig) {
	r.stores()
	worker := r.worker()
	r.deploy(sketch.Series(sketch.Webhook("healthy", "lastNode")))
	hook := func(path string) sketch.Node { return sketch.Webhook(path, "onReceived") }
	workflows := map[string]*sketch.Workflow{
		"allocation": sketch.Series(hook("allocation"), sketch.Code("Bad", "const all = []; for (;;) all.push(new Array(1e5).fill(1));")),
		"doubling":   sketch.Series(hook("doubling"), sketch.NoOp("Bad"), sketch.New("Twice", "merge", 3, `{}`)).Wire("Bad", 0, "Twice", 1).Wire("Twice", 0, "Bad", 0),
		"circle":     sketch.Series(hook("circle"), sketch.NoOp("Bad")).Wire("Bad", 0, "Bad", 0),
	}
	const each = 4
	for path, w := range workflows {
		r.deploy(w)
		for range each {
			r.call(path, "{}")
		}
	}
	var slowest time.Duration
	took := timed(func() {
		await("dead letters", func() bool {
			slowest = max(slowest, timed(func() { r.call("healthy", "{}") }))
			return r.rowsAt("dead-letters?code=limit_exceeded") == each*len(workflows)
		})
	})
	fmt.Printf("%d runaways failed in %.1f s; worker peak %.0f MB; slowest healthy call %.0f ms\n",
		each*len(workflows), took.Seconds(), procMB(worker, "status", "VmHWM"), ms(slowest))
}

func startUp(r *rig) {
	file := filepath.Join(r.Dir, "small.json")
	small := sketch.Series(sketch.New("Start", "manualTrigger", 1, `{}`), sketch.Request("Call", "POST", r.api), sketch.Code("Out", "return [{ n: $json.received + 1 }];"))
	check(os.WriteFile(file, []byte(small.JSON()), 0o600))
	fmt.Printf("belay run: %.0f ms\n", ms(median(11, func() { check(exec.Command(filepath.Join(*bin, "belay"), "run", file).Run()) })))

	r.stores()
	worker := r.worker()
	time.Sleep(20 * time.Second)
	fmt.Printf("an idle worker: %.0f MB\n", procMB(worker, "status", "VmRSS"))
}
