package chaos

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/client"
)

// deployInOrder publishes a workflow at /webhook/order whose executions are ordered by customer. Each opens and
// closes with a call that is safe to repeat, so that two which overlap show. One whose body says so fails between them.
func (r *rig) deployInOrder(onFailure string) {
	source := `rules: [{name: in-order, match: {workflow: "*"}, executions: {key: "{{ $json.body.customer }}", onFailure: ` + onFailure + `}}]`
	operator, err := client.New(r.api.URL, testbed.Key)
	r.must(err)
	_, err = operator.SavePolicies(r.Context(), client.PoliciesRequest{Source: &source})
	r.must(err)
	step := func(name, path string) sketch.Node {
		return sketch.Request(name, http.MethodPut, r.upstream.URL+path+"?step="+name+"&customer={{ $('In').item.json.body.customer }}&n={{ $('In').item.json.body.n }}")
	}
	r.api.Deploy(sketch.Series(sketch.Webhook("order", "onReceived"), step("open", "/echo"), step("close", "/status/{{ $('In').item.json.body.status ?? 200 }}")).JSON())
}

func orderBody(customer, n int) string { return fmt.Sprintf(`{"customer":%d,"n":%d}`, customer, n) }

// wantInOrder waits for each customer's orders from the first on, and checks that each began only after the one before it had closed.
func (r *rig) wantInOrder(customers, first, each int) {
	r.Helper()
	testbed.Eventually(r, "every order to close", func() bool {
		closed := groupBy(r.calls("close"), "n")[strconv.Itoa(each-1)]
		return len(groupBy(closed, "customer")) == customers
	})
	var want []string
	for n := first; n < each; n++ {
		want = append(want, fmt.Sprint("open", n), fmt.Sprint("close", n))
	}
	for customer, calls := range groupBy(r.upstream.Calls(), "customer") {
		var got []string
		for _, call := range calls {
			if n, _ := strconv.Atoi(call.Query("n")); n >= first {
				got = append(got, call.Query("step")+call.Query("n"))
			}
		}
		// A call that was under way when its worker died is made again.
		if got = slices.Compact(got); !slices.Equal(got, want) {
			r.Errorf("customer %s had the calls %s", customer, strings.Join(got, " "))
		}
	}
}

// testOrderThroughKills has each customer's orders sent one after another, while each victim is killed in turn.
func (r *rig) testOrderThroughKills(customers int, victims []*fleet.Process, send func(customer, n int)) {
	const each = 50
	r.deployInOrder("continue")
	// The last orders wait for the kills, so that none of those meets an idle fleet.
	var killed atomic.Int64
	var senders sync.WaitGroup
	defer senders.Wait()
	defer killed.Store(int64(len(victims)))
	for customer := range customers {
		senders.Go(func() {
			for n := range each {
				testbed.Eventually(r, "a kill", func() bool { return n < (int(killed.Load())+2)*each/(len(victims)+2) })
				send(customer, n)
			}
		})
	}
	for i, victim := range victims {
		r.awaitCalls("close", (i+1)*customers*each/(len(victims)+3))
		victim.Kill()
		killed.Add(1)
		r.start(victim)
	}
	r.wantInOrder(customers, 0, each)
	if letters := r.api.List("dead-letters?limit=10"); letters != nil {
		r.Errorf("%d executions became dead letters", len(letters))
	}
}

func (r *rig) workersAndSchedulers() []*fleet.Process {
	return slices.Concat(r.workers[:1], r.schedulers[:1], r.workers[1:2], r.schedulers[1:], r.workers[2:])
}

func TestCallsKeepTheirOrderThroughKills(t *testing.T) {
	r := newFleet(t, 2, 3)
	r.testOrderThroughKills(200, r.workersAndSchedulers(), func(customer, n int) {
		try := customer + n
		testbed.Eventually(r, "a scheduler to accept a call", func() bool {
			try++
			reply, _ := r.client(r.schedulers[try%2]).Try(http.MethodPost, "/webhook/order", orderBody(customer, n), "Idempotency-Key", fmt.Sprint(customer, " ", n))
			return reply.Status == http.StatusOK
		})
	})
}

func TestEventsKeepTheirOrderThroughKills(t *testing.T) {
	r := newFleet(t, 2, 3)
	r.testOrderThroughKills(200, r.workersAndSchedulers(), r.publisherOfOrders(r.nats))
}

func (r *rig) publisherOfOrders(servers ...*fleet.Process) func(customer, n int) {
	conn, err := nats.Connect(addresses(servers, ","))
	r.must(err)
	r.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	r.must(err)
	return func(customer, n int) {
		testbed.Eventually(r, "NATS to store an event", func() bool {
			_, err := js.Publish(r.Context(), "belay.events.order", []byte(orderBody(customer, n)), jetstream.WithMsgID(fmt.Sprint(customer, " ", n)))
			return err == nil
		})
	}
}

// holdAKey has customer 0's first order fail and hold the key, with orders 1 to 9 behind it.
func (r *rig) holdAKey(filler string) (letter string) {
	r.deployInOrder("hold")
	letter = r.trigger("order", `{"customer":0,"n":0,"status":400}`)
	for n := 1; n < 10; n++ {
		r.trigger("order", fmt.Sprintf(`{"customer":0,"n":%d,"filler":%q}`, n, filler))
	}
	testbed.Eventually(r, "the dead letter", func() bool { return len(r.api.List("dead-letters?limit=10")) == 1 })
	return letter
}

func (r *rig) wantTheKeyHeldUntilDiscarded(letter string) {
	r.Helper()
	testbed.Eventually(r, "the key to show as held", func() bool {
		status := strings.Join(strings.Fields(r.belay("policy", "status")), " ")
		return strings.Contains(status, `"0" 9 `+letter)
	})
	if listed := r.belay("executions", "list", "--status", "new"); strings.Count(listed, "waits for dead letter "+letter) != 9 || len(r.calls("open")) != 1 {
		r.Errorf("%d orders have begun, and these wait:\n%s", len(r.calls("open")), listed)
	}
	r.api.API(http.MethodDelete, "dead-letters/"+letter, "")
	r.wantInOrder(1, 1, 10)
}

func TestLinesOutliveRedis(t *testing.T) {
	t.Parallel()
	t.Run("empty", func(t *testing.T) {
		r := newFleet(t, 1, 1)
		letter := r.holdAKey("")
		r.awaitMark()
		r.restartRedisEmpty()
		testbed.Eventually(r, "the scheduler to be ready", func() bool { return r.api.Ask(http.MethodGet, "executions?status=new", "").Status == http.StatusOK })
		r.wantTheKeyHeldUntilDiscarded(letter)
	})
	t.Run("older", func(t *testing.T) {
		r := newFleet(t, 1, 1)
		rollBack := r.snapshotRedis()
		letter := r.holdAKey("")
		r.awaitMark()
		rollBack()
		testbed.Eventually(r, "the scheduler to be ready", func() bool { return r.api.Ask(http.MethodGet, "executions?status=new", "").Status == http.StatusOK })
		r.wantTheKeyHeldUntilDiscarded(letter)
	})
}

func TestAnExecutionThatRedisLosesFreesItsKey(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deployInOrder("continue")
	release := r.hold("close")
	lost := r.trigger("order", orderBody(0, 0))
	r.awaitCalls("close", 1)
	for n := 1; n < 10; n++ {
		r.trigger("order", orderBody(0, n))
	}
	r.awaitMark()
	kill(r.workers...)
	r.restartRedisEmpty()
	release()
	r.start(r.workers...)
	r.wantInOrder(1, 1, 10)
	r.awaitStatus(lost, "error")
}

func TestWaitingExecutionsTakeNoRoomInRedis(t *testing.T) {
	r := newFleetWithSmallRedis(t)
	r.wantTheKeyHeldUntilDiscarded(r.holdAKey(randomText(2 << 20)))
}

func TestLinesAreRestored(t *testing.T) {
	t.Parallel()
	test := func(r *rig, restore func(file string)) {
		letter, file := r.holdAKey(randomText(1100<<10)), filepath.Join(r.TempDir(), "backup")
		r.belay("backup", file)
		r.loseEverything()
		restore(file)
		r.belay("resume", "all")
		r.wantTheKeyHeldUntilDiscarded(letter)
	}
	t.Run("serve", func(t *testing.T) {
		r := newRig(t)
		r.addServe(r.fleet.DataDir("data"))
		test(r, func(file string) {
			r.belay("restore", file, "--data", r.fleet.DataDir("restored"))
			r.addServe(r.fleet.DataDir("restored"))
		})
	})
	t.Run("fleet", func(t *testing.T) {
		r := newFleet(t, 1, 1)
		test(r, func(file string) {
			r.belay("restore", file)
			r.addBelay(1, 1)
		})
	})
}

func TestServeKeepsItsLinesThroughAKill(t *testing.T) {
	r := newRig(t)
	serve := r.addServe(r.fleet.DataDir("data"))
	letter := r.holdAKey("")
	serve.Kill()
	r.start(serve)
	r.wantTheKeyHeldUntilDiscarded(letter)
}
