package chaos

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
)

func (r *rig) redisClient(server *fleet.Process) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Address})
	r.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *rig) redisFiles() string { return r.fleet.DataDir("redis") + "/appendonlydir" }

func (r *rig) restartRedisEmpty() {
	r.redis.Kill()
	r.must(os.RemoveAll(r.redisFiles()))
	r.start(r.redis)
}

// snapshotRedis returns a function that restarts Redis as it is now.
func (r *rig) snapshotRedis() (rollBack func()) {
	older := r.fleet.DataDir("older")
	r.must(os.CopyFS(older, os.DirFS(r.redisFiles())))
	return func() {
		r.redis.Kill()
		r.must(os.RemoveAll(r.redisFiles()))
		r.must(os.Rename(older, r.redisFiles()))
		r.start(r.redis)
	}
}

// awaitMark returns once JetStream can tell that Redis has gone back to before the call.
func (r *rig) awaitMark() {
	client, marks := r.redisClient(r.redis), map[string]bool{}
	// A mark reaches JetStream before the next one is made.
	testbed.Eventually(r, "two marks", func() bool {
		marks[client.HGet(r.Context(), "belay:{0}:holder", "mark").Val()] = true
		return len(marks) > 2
	})
}

// awaitIdle returns once every task has been acknowledged.
func (r *rig) awaitIdle() {
	testbed.Eventually(r, "the queue to be empty", func() bool {
		return strings.Contains(r.api.Send(http.MethodGet, "/metrics", "").Text, `belay_queue_depth{queue="default"} 0`+"\n")
	})
}

// approval is a write that gives out a resume URL, and the wait for a call to it.
func (r *rig) approval(step string) []sketch.Node {
	return []sketch.Node{r.write(step, "&url={{ encodeURIComponent($execution.resumeUrl) }}"), sketch.New("After "+step, "wait", 1.1, `{"resume":"webhook"}`)}
}

func (r *rig) awaitApproval(id, step string) {
	r.Helper()
	testbed.Eventually(r, "execution "+id+" to wait after "+step, func() bool {
		return groupBy(r.calls(step), "execution")[id] != nil && r.status(id) == "waiting"
	})
}

// click calls a resume URL until the stores are up, and returns the answer's status.
func (r *rig) click(id, step string) (status int) {
	r.Helper()
	url := groupBy(r.calls(step), "execution")[id][0].Query("url")
	testbed.Eventually(r, "the resume URL to answer", func() bool {
		status = r.api.Send(http.MethodGet, url, "").Status
		return status != http.StatusServiceUnavailable
	})
	return status
}

func forEachFate(t *testing.T, test func(t *testing.T, workerDies bool)) {
	t.Parallel()
	for name, workerDies := range map[string]bool{"the worker lives": false, "the worker dies too": true} {
		t.Run(name, func(t *testing.T) { test(t, workerDies) })
	}
}

func TestRedisComesBackEmpty(t *testing.T) {
	forEachFate(t, func(t *testing.T, workerDies bool) {
		r := newFleet(t, 1, 1, "BELAY_SLOTS=1")
		r.deploy("park", "onReceived", sketch.Wait("Wait", 3600), r.write("notify"))
		r.deploy("order", "onReceived", r.write("charge").Retrying(2, 100), r.write("notify"))
		ended := r.trigger("order", "")
		r.awaitStatus(ended, "success")
		parked := r.trigger("park", "")
		r.awaitStatus(parked, "waiting")
		release := r.hold("charge")
		running := r.trigger("order", "")
		r.awaitCalls("charge", 2)
		if workerDies {
			r.workers[0].Kill()
			r.awaitMark() // by when NATS has noticed, and gives it nothing more
		}
		queued := r.trigger("order", "")

		r.restartRedisEmpty()
		if workerDies {
			r.start(r.workers[0])
		}
		release()

		for _, id := range []string{parked, running} {
			r.wantReported(id, "state_lost")
			r.wantCalls(id, "notify", 0)
		}
		r.wantCalls(running, "charge", 1)
		r.awaitStatus(queued, "success")
		r.wantCalls(queued, "charge", 1)
		r.awaitStatus(ended, "success")
		r.awaitStatus(r.trigger("order", ""), "success")
	})
}

func TestKeysOutliveRedis(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(r *rig, rollBack func()){
		"empty": func(r *rig, _ func()) { r.restartRedisEmpty() },
		"older": func(_ *rig, rollBack func()) { rollBack() },
		"flushed": func(r *rig, _ func()) {
			client := r.redisClient(r.redis)
			r.must(client.FlushAll(r.Context()).Err())
			testbed.Eventually(r, "the ledger to be recovered", func() bool { return client.Exists(r.Context(), "belay:{0}:epoch").Val() == 1 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFleet(t, 1, 1)
			r.api.API(http.MethodPut, "policies", `{"source":"rules: [{name: once, match: {node: charge}, idempotency: {key: \"{{ $json.body.order }}\"}}]"}`)
			r.deploy("charge", "lastNode", sketch.Request("charge", http.MethodPost, r.upstream.URL+"/slow/1?step=charge"))
			r.deploy("notify", "lastNode", r.write("notify"))
			r.deploy("log", "onReceived", r.write("log"))
			callAll := func() (answers []string) {
				for _, call := range [][]string{{"charge"}, {"notify", "Idempotency-Key", "a"}, {"log", "Idempotency-Key", "b"}} {
					var reply testbed.Reply
					testbed.Eventually(t, "the webhook to accept a call", func() bool {
						reply = r.api.Send(http.MethodPost, "/webhook/"+call[0], `{"order":7}`, call[1:]...)
						return reply.Status != http.StatusServiceUnavailable
					})
					if answers = append(answers, reply.Text); len(call) > 1 {
						answers = append(answers, reply.Header.Get(executionHeader))
					}
				}
				r.awaitIdle()
				return answers
			}
			rollBack := r.snapshotRedis()
			first := callAll()
			lose(r, rollBack)
			if again := callAll(); strings.Join(again, "\n") != strings.Join(first, "\n") {
				t.Errorf("the answers were %q, and now are %q", first, again)
			}
			for _, step := range []string{"charge", "notify", "log"} {
				if calls := len(r.calls(step)); calls != 1 {
					t.Errorf("%s was called %d times", step, calls)
				}
			}
		})
	}
}

func TestRedisComesBackOlder(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("order", "onReceived", append(append(r.approval("first"), r.approval("second")...), r.write("ship"))...)
	child := r.api.Deploy(sketch.Series(append([]sketch.Node{sketch.Called()}, r.approval("child")...)...).JSON())
	r.deploy("parent", "onReceived", sketch.Call("Call", child, "once"), r.write("ship"))
	start := func() string {
		id := r.trigger("order", "")
		r.awaitApproval(id, "first")
		return id
	}
	approve := func(id, step string) {
		if status := r.click(id, step); status != http.StatusOK {
			t.Fatalf("the resume URL after %s answered %d", step, status)
		}
	}
	untouched, advanced, ended, stopped, parent := start(), start(), start(), start(), r.trigger("parent", "")
	r.awaitCalls("child", 1)
	childID := r.calls("child")[0].Query("execution")
	r.awaitApproval(childID, "child")

	rollBack := r.snapshotRedis()
	for _, id := range []string{advanced, ended} {
		approve(id, "first")
		r.awaitApproval(id, "second")
	}
	approve(ended, "second")
	approve(childID, "child")
	r.awaitStatus(ended, "success")
	r.awaitStatus(parent, "success")
	r.api.API(http.MethodPost, "executions/"+stopped+"/stop", "")
	later := start()
	r.awaitIdle()
	rollBack()

	for id, step := range map[string]string{ended: "first", advanced: "first", stopped: "first", childID: "child"} {
		r.click(id, step)
	}
	r.wantReported(advanced, "state_lost")
	r.wantReported(later, "state_lost")
	approve(untouched, "first")
	r.awaitApproval(untouched, "second")
	r.awaitIdle()
	for id, status := range map[string]string{ended: "success", parent: "success", childID: "success", stopped: "canceled"} {
		r.awaitStatus(id, status)
	}
	for id, calls := range map[string][2]int{advanced: {1, 0}, ended: {1, 1}, stopped: {0, 0}, parent: {0, 1}} {
		r.wantCalls(id, "second", calls[0])
		r.wantCalls(id, "ship", calls[1])
	}
	if letters := r.api.List("dead-letters"); len(letters) != 2 {
		t.Errorf("there are %d dead letters, want 2", len(letters))
	}
	if reply := r.api.Ask(http.MethodPost, "dead-letters/"+advanced+"/replay", "{}"); reply.Status == http.StatusOK {
		t.Errorf("a replay went on from the older state with no confirmation: %s", reply.Text)
	}
}

func TestRedisComesBackOlderThanTheReceipts(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("park", "onReceived", sketch.Wait("Wait", 3600))
	parked := r.trigger("park", "")
	r.awaitStatus(parked, "waiting")
	r.awaitMark()
	r.schedulers[0].Kill()
	client := r.redisClient(r.redis)
	for _, holder := range client.Keys(t.Context(), "belay:*:holder").Val() {
		r.must(client.HSet(t.Context(), holder, "mark", time.Now().Add(-2*time.Hour).UnixMilli()).Err())
	}
	r.redis.Kill()
	r.start(r.redis, r.schedulers[0])
	r.wantReported(parked, "state_lost")
}

func TestRedisComesBackOlderUnderRunningExecutions(t *testing.T) {
	forEachFate(t, func(t *testing.T, workerDies bool) {
		r := newFleet(t, 1, 1)
		r.deploy("order", "onReceived", r.write("reserve").Retrying(2, 100), r.write("charge").Retrying(2, 100), r.write("notify"))
		r.deploy("slow", "onReceived", r.write("slow").Retrying(2, 100), r.write("notify"))
		r.deploy("woken", "onReceived", append(r.approval("ask"), r.write("charge").Retrying(2, 100), r.write("notify"))...)
		releaseReserve, releaseCharge, releaseSlow := r.hold("reserve"), r.hold("charge"), r.hold("slow")
		advanced, whole, woken := r.trigger("order", ""), r.trigger("slow", ""), r.trigger("woken", "")
		r.awaitCalls("reserve", 1)
		r.awaitCalls("slow", 1)
		r.awaitApproval(woken, "ask")

		rollBack := r.snapshotRedis()
		releaseReserve()
		later := r.trigger("order", "")
		r.click(woken, "ask")
		r.awaitCalls("charge", 3)
		r.awaitMark()
		if workerDies {
			r.workers[0].Kill()
		}
		rollBack()
		if workerDies {
			r.start(r.workers[0])
		}
		r.click(woken, "ask")
		releaseCharge()
		releaseSlow()

		for _, id := range []string{advanced, later, woken} {
			r.wantReported(id, "state_lost")
			r.wantCalls(id, "charge", 1)
			r.wantCalls(id, "notify", 0)
		}
		r.wantCalls(advanced, "reserve", 1)
		// Only its worker can tell that this one has lost nothing.
		if workerDies {
			r.wantReported(whole, "state_lost")
		} else {
			r.awaitStatus(whole, "success")
		}
		r.wantCalls(whole, "slow", 1)
	})
}

func TestRedisComesBackOlderUnderLoad(t *testing.T) {
	t.Parallel()
	for name, env := range map[string][]string{"running": nil, "parking at each node": {"BELAY_DISPATCH=node"}} {
		t.Run(name, func(t *testing.T) {
			r := newFleet(t, 1, 2, env...)
			l := r.startLoad("onReceived")
			rollBack := r.snapshotRedis()
			l.progress()
			rollBack()
			l.audit(lostWrites)
		})
	}
}

func TestAProcessWaitsForRedisToLoadItsFile(t *testing.T) {
	r := newRig(t)
	r.addNATS()
	r.addRedis("loading-process-events-interval-bytes 1024")
	client := r.redisClient(r.redis)
	r.must(client.Eval(t.Context(), "for i = 1, 100000 do redis.call('SET', i, i) end return 1", nil).Err())
	r.redis.Kill()
	r.redis.Command = append(r.redis.Command, "--key-load-delay", "1000")
	r.start(r.redis)

	worker := r.program("worker")
	r.must(worker.Launch())
	testbed.Eventually(t, "the worker to find Redis loading", func() bool { return strings.Contains(worker.LogTail(), "still loading") })
	r.redis.Kill()
	r.redis.Command = r.redis.Command[:len(r.redis.Command)-2]
	r.start(r.redis)
	r.must(worker.AwaitReady())
}
