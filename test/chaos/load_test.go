package chaos

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
)

// Orders go through three writes. Even ones have Retry On Fail, and odd ones must never be repeated.
const (
	retryingPath, carefulPath = "retrying", "careful"

	orderEvery = 40 * time.Millisecond
	mostOrders = 5000
)

func steps() []string { return []string{"reserve", "charge", "notify"} }

// load is a steady flow of orders.
type load struct {
	*rig
	stop func()

	mu sync.Mutex
	// accepted maps an order to its execution, and refused to what went wrong.
	accepted, refused map[int]string
	// targets take the orders in turn.
	targets []*fleet.Process
}

// startLoad returns once orders are flowing through all their steps.
func (r *rig) startLoad(mode string) *load {
	var retrying, careful []sketch.Node
	for _, step := range steps() {
		write := r.write(step, "&order={{ $('In').first().json.body.order }}")
		retrying, careful = append(retrying, write.Retrying(3, 100)), append(careful, write)
	}
	r.deploy(retryingPath, mode, retrying...)
	r.deploy(carefulPath, mode, careful...)

	l := &load{rig: r, accepted: map[int]string{}, refused: map[int]string{}, targets: r.schedulers}
	ctx, cancel := context.WithCancel(r.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		pace := time.Tick(orderEvery)
		for order := 0; order < mostOrders && ctx.Err() == nil; order++ {
			<-pace
			sending.Go(func() { l.send(order) })
		}
	})
	l.stop = func() { cancel(); sending.Wait() }
	l.progress()
	return l
}

func (l *load) send(order int) {
	l.mu.Lock()
	target := l.client(l.targets[order/2%len(l.targets)])
	l.mu.Unlock()
	reply, err := target.Try(http.MethodPost, "/webhook/"+[]string{retryingPath, carefulPath}[order%2], fmt.Sprintf(`{"order":%d}`, order))
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && reply.Status == http.StatusOK {
		l.accepted[order] = reply.Header.Get(executionHeader)
	} else {
		l.refused[order] = fmt.Sprint(reply.Status, " ", reply.Text, " ", err)
	}
}

// routeTo stands in for a load balancer.
func (l *load) routeTo(targets ...*fleet.Process) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.targets = targets
}

// progress returns once twenty orders that are accepted from now on have reached their last step.
func (l *load) progress() {
	l.Helper()
	l.mu.Lock()
	before := maps.Clone(l.accepted)
	l.mu.Unlock()
	testbed.Eventually(l, "new orders to go through", func() bool {
		notified, count := groupBy(l.calls("notify"), "execution"), 0
		l.mu.Lock()
		defer l.mu.Unlock()
		for order, id := range l.accepted {
			if before[order] == "" && notified[id] != nil {
				count++
			}
		}
		return count >= 20
	})
}

// damage is the most that a fault may do.
type damage int

const (
	// unnoticed: every order is accepted and succeeds, and no call is repeated.
	unnoticed damage = iota
	// refusals: orders may be refused.
	refusals
	// doubts: a write that was under way is repeated with its key if it has Retry On Fail, and is outcome_unknown if not.
	doubts
	// lostWrites: the ledger forgot what it had acknowledged, so any order may also end as state_lost.
	lostWrites
)

// audit checks that work flows again, ends the load, and accounts for every order.
func (l *load) audit(allowed damage) {
	l.Helper()
	l.progress()
	l.stop()
	if allowed == unnoticed && len(l.refused) > 0 {
		l.Errorf("orders were refused: %v", l.refused)
	}
	var succeeded []string
	for order, id := range l.accepted {
		var status string
		testbed.Eventually(l, fmt.Sprintf("order %d, execution %s, to end", order, id), func() bool {
			status = l.status(id)
			return status == "success" || status == "error"
		})
		switch {
		case status == "error" && allowed == lostWrites && l.api.API(http.MethodGet, "executions/"+id, "").Text("code") == "state_lost":
			l.wantReported(id, "state_lost")
		case status == "error" && allowed >= doubts && order%2 == 1:
			l.wantReported(id, "outcome_unknown")
		default:
			l.awaitStatus(id, "success")
			succeeded = append(succeeded, id)
		}
	}
	alerts, repeats := groupBy(l.calls("alert"), "failed"), 0
	for _, step := range steps() {
		calls := l.calls(step)
		byExecution := groupBy(calls, "execution")
		for _, id := range succeeded {
			if byExecution[id] == nil || alerts[id] != nil {
				l.Errorf("execution %s succeeded with %d calls of %s and %d alerts", id, len(byExecution[id]), step, len(alerts[id]))
			}
		}
		for order, calls := range groupBy(calls, "order") {
			repeats += len(calls) - 1
			l.auditRepeats(order, calls, allowed)
		}
	}
	l.Logf("%d accepted, %d refused, %d failed and reported, %d calls repeated", len(l.accepted), len(l.refused), len(l.accepted)-len(succeeded), repeats)
}

func (l *load) auditRepeats(order string, calls []standin.Call, allowed damage) {
	l.Helper()
	number, _ := strconv.Atoi(order)
	mayRepeat := allowed >= doubts && number%2 == 0
	if len(calls) > 1 && !mayRepeat || !sameKey(calls) {
		l.Errorf("order %s called %s %d times; one key: %v", order, calls[0].Query("step"), len(calls), sameKey(calls))
	}
}
