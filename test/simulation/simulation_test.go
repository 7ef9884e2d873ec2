// Package simulation runs the real worker, runner and engine on random
// workflows, in virtual time, against stores that fail at every write.
//
// A seed fixes the workflows, the API's answers and the faults. To repeat one:
//
//	go test ./test/simulation -run TestGuarantees -seed 1234
package simulation

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed; given alone, the only one, with its trace printed")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to run")
)

const quickSeeds = 300

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	code := m.Run()
	if err := goleak.Find(); err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

func simulate(t *testing.T, seed uint64, fenced bool) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t, seed, fenced)
		defer w.close()
		w.play()
	})
	return w
}

func TestGuarantees(t *testing.T) {
	count := *seeds
	if count == 0 {
		if count = quickSeeds; *firstSeed != 0 {
			count = 1
		}
	}
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		w := simulate(t, seed, true)
		if count == 1 || w.broken != nil {
			t.Log(w.trace.String())
		}
		if w.broken != nil {
			t.Fatalf("seed %d: %v", seed, w.broken)
		}
		for what, times := range maps.All(w.seen) {
			seen[what] += times
		}
	}
	t.Log(seen)
	// A simulation that stopped reaching these would pass without testing anything.
	for _, what := range []string{"crash", "freeze", "duplicate", "lost reply", "wipe", "replay", "outcome_unknown", "state_lost", "success", "canceled", "integrated"} {
		if count >= quickSeeds && seen[what] == 0 {
			t.Errorf("no seed met %q", what)
		}
	}
}

func TestGuaranteesBreakWithoutFencing(t *testing.T) {
	for seed := range uint64(10 * quickSeeds) {
		if w := simulate(t, seed, false); w.broken != nil {
			t.Logf("without the fencing check, seed %d breaks: %v", seed, w.broken[0])
			return
		}
	}
	t.Fatal("the simulation did not notice that the fencing check was gone")
}
