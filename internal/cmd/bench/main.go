// Bench measures how Belay scales, on real processes with every commit synced. It needs Linux, for /proc.
//
//	bench [-bin DIR] [-soak 10m] [-watch 30s] [SCENARIO...]
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"time"
)

var (
	bin      = flag.String("bin", "bin", "the `folder` that holds Belay's programs")
	soakTime = flag.Duration("soak", 30*time.Minute, "how long the soak lasts")
	backlog  = flag.Int("backlog", 500_000, "how many tasks the backlog holds; history gets twice as many")

	watchTime = flag.Duration("watch", 30*time.Second, "how long each load of the overload scenario is watched")
	onlyLoad  = flag.String("load", "", "the `name` of the one load that the overload scenario runs")
)

type scenario struct {
	name string
	run  func(*rig)
}

func main() {
	flag.Parse()
	scenarios := []scenario{
		{"items", manyItems}, {"loops", loops}, {"in-flight", inFlight}, {"payloads", payloads}, {"runaways", runaways}, {"overload", overload},
		{"start", startUp}, {"workers", workers}, {"waiting", waiting}, {"order", order}, {"backlog", backlogAndHistory}, {"find", find},
		{"agents", agents}, {"soak", soak},
		{"undo", undo}, {"backup", backup}, {"test", testCases}, {"peers", besidePeers}, {"cloud", inACloud}, {"scripts", heavyScripts},
		{"delegation", delegation},
	}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			fmt.Fprintf(os.Stderr, "bench: there is no scenario %q\n", name)
			os.Exit(2)
		}
	}
	for _, s := range scenarios {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			fmt.Printf("\n== %s\n", s.name)
			withRig(s.run)
		}
	}
}

// must ends the run: a figure from a system that gave a wrong answer is worth nothing.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// median times do an odd number of times.
func median(times int, do func()) time.Duration {
	took := make([]time.Duration, times)
	for i := range took {
		took[i] = timed(do)
	}
	slices.Sort(took)
	return took[times/2]
}

func await(what string, happened func() bool) {
	for began := time.Now(); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > 15*time.Minute {
			panic("gave up waiting for " + what)
		}
	}
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
