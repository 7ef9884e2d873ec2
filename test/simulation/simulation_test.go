// The delays of backoff come from math/rand's own generator, which a seed must fix too.
//go:debug randseednop=0

// Package simulation runs the real worker, operator and engine on random
// workflows, in virtual time, against stores that fail at every write.
//
// A seed fixes the whole run. To repeat one, with its trace:
//
//	go test ./test/simulation -run 'TestGuarantees$' -seed 1234
package simulation

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	"go.uber.org/goleak"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed; given alone, the only one, with its trace printed")
	seeds     = flag.Uint64("seeds", 0, "how many seeds to run")
)

const quickSeeds = 300

func TestMain(m *testing.M) {
	// Under the race detector, Go can crash when two threads run timers of one virtual clock at once.
	runtime.GOMAXPROCS(1)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	code := m.Run()
	if err := goleak.Find(); err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

func simulate(t *testing.T, seed uint64, fenced bool) *world {
	return simulateWith(t, seed, fenced, (*world).play)
}

func simulateWith(t *testing.T, seed uint64, fenced bool, play func(*world)) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		rand.Seed(int64(seed)) //nolint:staticcheck // The library has no other way to be seeded.
		w = newWorld(t, seed, fenced)
		defer w.close()
		play(w)
	})
	return w
}

func TestGuarantees(t *testing.T) {
	runSeeds(t, quickSeeds, (*world).play, []string{
		"crash", "freeze", "duplicate", "lost reply", "wipe", "outcome_unknown", "state_lost", "success", "canceled", "halted", "integrated",
		"replay", "replay published", "replay from", "replay input", "stop", "stop all", "pause", "settle", "discard", "refused",
		"variable", "credential", "static data", "link taken", "stand-in", "sub-node", "taken back", "undo",
	})
}

// runSeeds runs so many seeds, unless flags say otherwise.
func runSeeds(t *testing.T, quick uint64, play func(*world), mustMeet []string) {
	count := *seeds
	if count == 0 {
		if count = quick; *firstSeed != 0 {
			count = 1
		}
	}
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		w := simulateWith(t, seed, true, play)
		if count == 1 {
			t.Log(w.trace.String())
		}
		if w.broken != nil {
			t.Errorf("seed %d: %v", seed, w.broken[0])
		}
		for what, times := range maps.All(w.seen) {
			seen[what] += times
		}
	}
	t.Log(seen)
	// A simulation that stopped reaching these would pass without testing anything.
	for _, what := range mustMeet {
		if count >= quick && seen[what] == 0 {
			t.Errorf("no seed met %q", what)
		}
	}
}

func TestSeedsThatMeetRareOrders(t *testing.T) {
	for seed, order := range map[uint64]string{
		12962: "a parent and its paused child are both visited",
		25397: "another replay runs and ends while a confirmed one is being prepared",
		57081: "a child is stopped while it sends a write in doubt again",
		64776: "a replay ends before it has told its child of a settled write",
	} {
		if w := simulate(t, seed, true); w.broken != nil {
			t.Errorf("%s: %v", order, w.broken[0])
		}
	}
}

func TestASeedRepeatsItsRun(t *testing.T) {
	for seed := range uint64(200) {
		wantSameRun(t, seed, simulate(t, seed, true), simulate(t, seed, true))
	}
}

func wantSameRun(t *testing.T, seed uint64, one, another *world) {
	first, second := strings.Split(one.trace.String(), "\n"), strings.Split(another.trace.String(), "\n")
	for i, line := range first {
		if other := second[min(i, len(second)-1)]; line != other && !one.clock.hadTwins {
			t.Errorf("seed %d parts at line %d:\n%s\n%s", seed, i+1, line, other)
			return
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
