package chaos

import (
	"syscall"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/testbed"
)

func TestWorkersAreKilledUnderLoad(t *testing.T) {
	r := newFleet(t, 1, 2)
	l := r.startLoad("onReceived")
	for _, worker := range r.workers {
		worker.Kill()
		r.start(worker)
		l.progress()
	}
	l.audit(doubts)
}

func TestAWriteInDoubtIsRepeatedOnlyIfAllowed(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy(retryingPath, "onReceived", r.write("reserve"), r.write("charge").Retrying(2, 100), r.write("notify"))
	r.deploy(carefulPath, "onReceived", r.write("reserve"), r.write("charge"), r.write("notify"))
	release := r.hold("charge")
	retrying, careful := r.trigger(retryingPath, ""), r.trigger(carefulPath, "")
	r.awaitCalls("charge", 2)
	r.addBelay(0, 1)

	r.workers[0].Kill()
	killed := time.Now()
	release()

	r.awaitStatus(retrying, "success")
	r.wantResumed(killed, r.calls("charge")[2])
	r.wantReported(careful, "outcome_unknown")
	for step, want := range map[string][2]int{"reserve": {1, 1}, "charge": {2, 1}, "notify": {1, 0}} {
		r.wantCalls(retrying, step, want[0])
		r.wantCalls(careful, step, want[1])
	}
}

func TestAWorkerFrozenPastItsLeaseStartsNothing(t *testing.T) {
	r := newFleet(t, 1, 1, "BELAY_SLOTS=1")
	frozen := r.workers[0]
	r.deploy("order", "onReceived", r.write("charge").Retrying(2, 100), r.write("notify"), r.write("close"))
	r.deploy("other", "onReceived", r.write("other"))
	answerCharge, answerNotify := r.hold("charge"), r.hold("notify")
	id := r.trigger("order", "")
	r.awaitCalls("charge", 1)

	// It will wake to a success, and with every reason to go on to the next write.
	frozen.Signal(syscall.SIGSTOP)
	answerCharge()
	r.addBelay(0, 1)
	r.awaitCalls("notify", 1)
	frozen.Signal(syscall.SIGCONT)

	// The new owner's one slot is taken, so this runs only once the thawed worker has let go.
	r.awaitStatus(r.trigger("other", ""), "success")
	answerNotify()
	r.awaitStatus(id, "success")
	r.wantCalls(id, "charge", 2)
	r.wantCalls(id, "notify", 1)
	r.wantCalls(id, "close", 1)
}

func TestADrainingWorkerFinishesItsOperationAndHandsBackTheRest(t *testing.T) {
	r := newFleet(t, 1, 1)
	draining := r.workers[0]
	r.deploy("order", "onReceived", r.write("charge"), r.write("notify"))
	release := r.hold("charge")
	running := r.trigger("order", "")
	r.awaitCalls("charge", 1)

	draining.Signal(syscall.SIGTERM)
	testbed.Eventually(t, "readiness to fail", func() bool { return !draining.Ready() })
	queued := r.trigger("order", "")
	release()
	r.must(draining.Wait())
	r.wantCalls(running, "notify", 0)
	r.wantCalls(queued, "charge", 0)

	r.start(draining)
	for _, id := range []string{running, queued} {
		r.awaitStatus(id, "success")
		r.wantCalls(id, "charge", 1)
		r.wantCalls(id, "notify", 1)
	}
}
