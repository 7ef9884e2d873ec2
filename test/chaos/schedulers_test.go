package chaos

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

func TestTheSchedulerIsKilledUnderLoad(t *testing.T) {
	r := newFleet(t, 1, 2, "BELAY_DISPATCH=node") // so that it dies while it relays
	l := r.startLoad("onReceived")
	kill(r.schedulers...)
	r.start(r.schedulers...)
	l.audit(refusals)
}

func TestAnotherSchedulerTakesOver(t *testing.T) {
	r := newFleet(t, 2, 2, "BELAY_DISPATCH=node")
	l := r.startLoad("onReceived")
	r.schedulers[1].Kill()
	l.routeTo(r.schedulers[0])
	l.audit(refusals)
}

func TestRunningExecutionsNeedNoSchedulerUntilTheyWait(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("order", "lastNode", r.write("charge"), r.write("notify"), sketch.Wait("Wait", 1.1), r.write("close"))
	release := r.hold("charge")
	lost := make(chan error, 1)
	go func() {
		_, err := r.api.Try(http.MethodPost, "/webhook/order", "")
		lost <- err
	}()
	r.awaitCalls("charge", 1)
	id := r.calls("charge")[0].Query("execution")

	kill(r.schedulers...)
	if <-lost == nil {
		t.Error("the waiting caller got an answer")
	}
	release()
	r.awaitCalls("notify", 1)
	wakeups := r.stream(r.jetStream(r.nats), "WAKEUPS")
	testbed.Eventually(t, "the wake-up to fall due", func() bool {
		intake, err := wakeups.Consumer(t.Context(), "scheduler")
		return err == nil && intake.CachedInfo().NumPending+uint64(intake.CachedInfo().NumAckPending) > 0
	})
	r.wantCalls(id, "close", 0)

	r.start(r.schedulers...)
	r.awaitStatus(id, "success")
	for _, step := range []string{"charge", "notify", "close"} {
		r.wantCalls(id, step, 1)
	}
}

func TestARollingRestartGoesUnnoticed(t *testing.T) {
	r := newFleet(t, 2, 2)
	l := r.startLoad("lastNode")
	for i, scheduler := range r.schedulers {
		scheduler.Signal(syscall.SIGTERM)
		testbed.Eventually(t, "readiness to fail", func() bool { return !scheduler.Ready() })
		l.routeTo(r.schedulers[1-i])
		r.must(r.workers[i].Stop())
		r.must(scheduler.Wait())
		r.start(scheduler, r.workers[i])
		l.routeTo(r.schedulers...)
		l.progress()
	}
	l.audit(unnoticed)
}

func TestADrainingSchedulerAnswersItsCallers(t *testing.T) {
	r := newFleet(t, 1, 1, "BELAY_DRAIN_DELAY=0s", "BELAY_DISPATCH=node")
	r.deploy("order", "lastNode", r.write("charge"), r.write("notify"))
	release := r.hold("charge")
	var caller sync.WaitGroup
	defer caller.Wait()
	caller.Go(func() {
		if reply, err := r.api.Try(http.MethodPost, "/webhook/order", ""); reply.Status != http.StatusOK || !strings.Contains(reply.Text, "notify") {
			t.Errorf("the caller got %d %s, %v", reply.Status, reply.Text, err)
		}
	})
	r.awaitCalls("charge", 1)

	r.schedulers[0].Signal(syscall.SIGTERM)
	testbed.Eventually(t, "the listener to close", func() bool {
		_, err := r.api.Try(http.MethodGet, "/healthz", "")
		return err != nil
	})
	release()
	r.must(r.schedulers[0].Wait())
}

func TestAnIdempotencyKeyStartsOneExecution(t *testing.T) {
	r := newFleet(t, 2, 2)
	r.deploy("order", "lastNode", r.write("charge", "&key={{ $json.headers['idempotency-key'] }}"))
	const keys, repeats = 10, 6
	var answers [keys][repeats]string
	call := func(key, repeat int) {
		reply, err := r.client(r.schedulers[repeat%2]).Try(http.MethodPost, "/webhook/order", "", "Idempotency-Key", fmt.Sprint(key))
		answers[key][repeat] = fmt.Sprint(reply.Status, " ", reply.Header.Get(executionHeader), " ", reply.Text, err)
	}
	var callers sync.WaitGroup
	for key := range keys {
		for repeat := 1; repeat < repeats; repeat++ {
			callers.Go(func() { call(key, repeat) })
		}
	}
	callers.Wait()
	kill(r.fleet.Processes...)
	r.start(r.fleet.Processes...)

	for key := range keys {
		call(key, 0)
		if distinct := slices.Compact(answers[key][:]); len(distinct) != 1 || !strings.HasPrefix(distinct[0], "200 ") {
			t.Errorf("key %d got the answers %q", key, distinct)
		}
	}
	if calls := r.calls("charge"); len(calls) != keys || len(groupBy(calls, "key")) != keys {
		t.Errorf("%d keys made %d calls", keys, len(calls))
	}
}

func TestEachTickRunsOnceAndSkippedOnesAreReported(t *testing.T) {
	r := newFleet(t, 2, 2)
	clock := sketch.New("Clock", "scheduleTrigger", 1.2, `{"rule":{"interval":[{"field":"seconds","secondsInterval":1}]}}`)
	workflow := r.deployHandled(clock, r.write("tick", "&at={{ new Date($json.timestamp).getTime() / 1000 }}"))
	r.awaitCalls("tick", 4)

	for _, scheduler := range r.schedulers {
		scheduler.Signal(syscall.SIGTERM)
	}
	for _, scheduler := range r.schedulers {
		r.must(scheduler.Wait())
	}
	time.Sleep(7 * time.Second) // the downtime itself, longer than a tick may be late
	for _, scheduler := range r.schedulers {
		r.start(scheduler)
		r.awaitCalls("tick", len(r.calls("tick"))+3)
	}
	r.awaitCalls("alert", 1)
	r.api.API(http.MethodPost, "workflows/"+workflow+"/deactivate", "")
	r.api.Ended(workflow, 1)

	var seconds []int
	for at, calls := range groupBy(r.calls("tick"), "at") {
		var second int
		if _, err := fmt.Sscan(at, &second); err != nil || len(calls) > 1 {
			t.Errorf("the tick at %q ran %d times", at, len(calls))
		}
		seconds = append(seconds, second)
	}
	// A report counts all the missed ticks but the latest, which is the catch-up run.
	reported := 0
	for _, alert := range r.calls("alert") {
		var skipped int
		_, count, _ := strings.Cut(alert.Query("message"), "ticks skipped: ")
		if _, err := fmt.Sscan(count, &skipped); err != nil || alert.Query("code") != "trigger_failed" {
			t.Errorf("an alert says %s: %s", alert.Query("code"), alert.Query("message"))
		}
		reported += skipped
	}
	if missing := slices.Max(seconds) - slices.Min(seconds) + 1 - len(seconds); missing != reported || missing < 5 {
		t.Errorf("%d ticks did not run, and %d were reported", missing, reported)
	}
}
