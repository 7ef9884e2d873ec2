//go:build chaos

package chaos

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/test/conformance"
)

func TestAWorkerDiesInTheMiddleOfTenThousandItems(t *testing.T) {
	t.Parallel()
	const count = 10_000
	rows := make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"row":%d}`, i)
	}
	for name, retrying := range map[string]bool{"with retries": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			r := newFleet(t, 1, 1)
			send := r.write("send", "&row={{ $json.row }}").ErrorOutput()
			if retrying {
				send = send.Retrying(2, 100)
			}
			r.api.Deploy(sketch.Series(sketch.Webhook("rows", "onReceived"), sketch.Rows(), send).
				Branch("send", 1, r.write("doubt", "&row={{ $json.row }}")).JSON())
			id := r.trigger("rows", `{"rows":[`+strings.Join(rows, ",")+`]}`)
			r.awaitCalls("send", 1)
			r.addBelay(0, 1)
			r.awaitCalls("send", count/2)

			r.workers[0].Kill()
			killed := time.Now()
			r.awaitStatus(id, "success")

			calls := r.calls("send")
			// The dead worker's last requests may be read a little after its death.
			r.wantResumed(killed, calls[slices.IndexFunc(calls, func(call standin.Call) bool { return call.At.Sub(killed) > 3*time.Second })])
			sent, doubted := groupBy(calls, "row"), groupBy(r.calls("doubt"), "row")
			for i := range count {
				row := strconv.Itoa(i)
				if sent[row] == nil && doubted[row] == nil || len(sent[row]) > 1 && !retrying || !sameKey(sent[row]) {
					t.Fatalf("row %d was sent %d times, and doubted %d times", i, len(sent[row]), len(doubted[row]))
				}
			}
			repeated := len(calls) - len(sent)
			t.Logf("%d rows repeated, %d in doubt", repeated, len(doubted))
			if underWay := policy.DefaultLimits().ParallelItems; repeated+len(doubted) > underWay || retrying && len(doubted) > 0 {
				t.Errorf("only the %d rows under way may be repeated, or else in doubt", underWay)
			}
		})
	}
}

func TestATaskThatKeepsKillingItsWorkerIsGivenUp(t *testing.T) {
	r := newRig(t)
	r.addNATS()
	r.addRedis()
	scheduler, worker := r.program("scheduler"), r.program("worker")
	for name, p := range map[string]*fleet.Process{"scheduler": scheduler, "worker": worker} {
		p.Command[0], p.Env = os.Args[0], append(p.Env, programVariable+"="+name)
	}
	r.start(scheduler, worker)
	r.api = r.client(scheduler)
	r.deploy("poison", "onReceived", sketch.New("Exit", "exit", 1, `{}`))
	r.deploy("neighbour", "onReceived", r.write("charge").Retrying(2, 100), r.write("notify"))

	// The neighbours are in mid-operation at the first deaths, so they make no progress either.
	release := r.hold("charge")
	neighbours := []string{r.trigger("neighbour", ""), r.trigger("neighbour", ""), r.trigger("neighbour", "")}
	r.awaitCalls("charge", len(neighbours))
	poison := r.trigger("poison", "")
	deaths := 0
	for ; deaths < 20; deaths++ {
		died := false
		testbed.Eventually(t, "the worker to die or the task to be given up", func() bool {
			select {
			case <-worker.Exited():
				died = true
			default:
			}
			return died || r.status(poison) == "error"
		})
		if !died {
			break
		}
		if deaths == 2 {
			release()
		}
		r.must(worker.Launch())
	}
	// A first write, and a hand-back to make room for a neighbour, count as progress.
	t.Logf("the worker died %d times", deaths)
	if limit := policy.DefaultLimits().Takeovers; deaths < limit || deaths > 3*limit {
		t.Errorf("want from %d to %d", limit, 3*limit)
	}
	r.wantReported(poison, "worker_lost")
	for _, id := range neighbours {
		r.awaitStatus(id, "success")
		r.wantCalls(id, "notify", 1)
	}
}

func TestConformanceOnTheFleet(t *testing.T) {
	t.Parallel()
	for _, dispatch := range []string{"run", "node"} {
		t.Run(dispatch, func(t *testing.T) { conformance.Run(t, newFleet(t, 1, 2, "BELAY_DISPATCH="+dispatch).api) })
	}
}
