package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
)

// undo has an execution fail after a write for each item, and has many small executions do so.
func undo(r *rig) {
	r.stores()
	r.worker()
	id := r.deploy(sketch.Series(sketch.Webhook("order", "lastNode"), sketch.Rows(), sketch.Request("Charge", "POST", r.api), sketch.Fail("Ship", "no")).
		Branch("", 0, sketch.Request("Refund", "POST", r.api)))
	r.setRules(fmt.Sprintf(`rules: [{name: refund, match: {workflow: %q, node: Charge}, undo: Refund}]`, id))
	fail := func(body string) { r.send(http.MethodPost, "http://"+r.front.Address+"/webhook/order", body) }
	owed := func(calls int64) {
		if made := r.calls.Swap(0); made != calls {
			panic(fmt.Sprintf("%d charges and refunds, where %d were owed", made, calls))
		}
	}
	for _, count := range []int{1000, 10_000} {
		took := timed(func() { fail(rows(count)) })
		owed(2 * int64(count))
		fmt.Printf("%6d writes of one execution are made and undone in %.2f s\n", count, took.Seconds())
	}
	const executions = 10_000
	var sent atomic.Int64
	took := timed(func() {
		r.loop(256, func() bool {
			more := sent.Add(1) <= executions
			if more {
				fail(rows(1))
			}
			return more
		})
	})
	owed(2 * executions)
	fmt.Printf("%.0f executions a second write, fail and undo\n", executions/took.Seconds())
}

func (r *rig) belay(args ...string) time.Duration {
	command := exec.Command(filepath.Join(*bin, "belay"), args...)
	command.Env = slices.Clone(r.env)
	if r.front != nil {
		command.Env = append(command.Env, "BELAY_URL=http://"+r.front.Address)
	}
	return timed(func() {
		if output, err := command.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("belay %v: %v\n%s", args, err, output))
		}
	})
}

// backup saves and restores a history in which one execution in ten still waits.
func backup(r *rig) {
	r.serve()
	r.deployCall("call", "lastNode", "")
	r.deploy(sketch.Series(sketch.Webhook("wait", "onReceived"), sketch.Wait("Pause", 86400)))
	stored := 0
	for _, count := range []int{10_000, 100_000} {
		r.flood("wait", (count-stored)/10)
		r.flood("call", (count-stored)/10*9)
		stored = count
		file := filepath.Join(r.Dir, fmt.Sprint(count, ".backup"))
		saving := r.belay("backup", file)
		restoring := r.belay("restore", file, "--data", r.DataDir(fmt.Sprint("restored", count)))
		fmt.Printf("%7d executions: a backup of %.1f MB in %.2f s, restored in %.2f s\n",
			count, float64(must(os.Stat(file)).Size())/1e6, saving.Seconds(), restoring.Seconds())
	}
}

// testCases runs `belay test` on a workflow of three calls.
func testCases(r *rig) {
	call := func(name string) sketch.Node {
		return sketch.Request(name, "POST", "https://shop.example/"+name).Retrying(3, 1000)
	}
	export := sketch.Series(sketch.Webhook("order", "lastNode"), call("Reserve"), call("Charge"), call("Ship")).JSON()
	check(os.WriteFile(filepath.Join(r.Dir, "order.json"), []byte(export), 0o600))
	for _, count := range []int{10, 100} {
		var cases strings.Builder
		cases.WriteString("answers: {shop.example: 201}\ncases:\n")
		for i := range count {
			fmt.Fprintf(&cases, "  - {name: order %d, input: {body: {id: %[1]d}}, expect: {calls: 3}}\n", i)
		}
		check(os.WriteFile(filepath.Join(r.Dir, "order.test.yaml"), []byte(cases.String()), 0o600))
		fmt.Printf("%4d cases: %.2f s, and %.2f s with --faults\n", count, r.belay("test", r.Dir).Seconds(), r.belay("test", r.Dir, "--faults").Seconds())
	}
}
