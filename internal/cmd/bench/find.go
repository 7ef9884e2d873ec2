package main

import (
	"flag"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/belay-engine/belay/internal/sketch"
)

var labelled = flag.Int64("labelled", 1_000_000, "how many executions the find scenario searches; one in fifty leaves a dead letter")

// find looks orders up in a history where each has a label of its own, and one that they all share.
func find(r *rig) {
	r.stores()
	r.worker()
	rules := `rules: [{name: findable, match: {workflow: "*"}, labels: {order: "{{ $json.body.id }}", shop: "{{ 'main' }}"}}]`
	r.setRules(rules)
	r.deploy(sketch.Series(sketch.Webhook("order", "lastNode")))
	r.deploy(sketch.Series(sketch.Webhook("fails", "onReceived"), sketch.Fail("Refuse", "no")))
	for _, orders := range [][2]int64{{0, *labelled / 10}, {*labelled / 10, *labelled}} {
		r.placeOrders(orders[0], orders[1])
		r.timeSearches(orders[1])
	}

	var answer string
	took := timed(func() {
		answer = r.ask(http.MethodPost, "/api/v1/executions/erase", fmt.Sprintf(`{"where":"order=%d"}`, failedAmong(*labelled)))
	})
	fmt.Printf("erasing one order beside %d dead letters: %.0f ms, %s", *labelled/50, ms(took), answer)

	check(r.front.Stop())
	ready := timed(func() { check(r.front.Start()) })
	fmt.Printf("a new scheduler is ready in %.1f s, and finds an order %.1f s later\n", ready.Seconds(), timed(func() { r.rowsAt("executions?where=order=1") }).Seconds())
}

func (r *rig) placeOrders(after, last int64) {
	var sent atomic.Int64
	sent.Store(after)
	r.loop(256, func() bool {
		order, path := sent.Add(1), "order"
		if order%50 == 0 {
			path = "fails"
		}
		return order <= last && r.call(path, fmt.Sprintf(`{"id":%d}`, order)) != ""
	})
	await("the last order", func() bool { return r.rowsAt(fmt.Sprint("executions?status=success&where=order=", last/50*50-1)) == 1 })
}

// failedAmong returns an order from the middle that has left a dead letter.
func failedAmong(orders int64) int64 { return orders / 100 * 50 }

func (r *rig) timeSearches(orders int64) {
	failed := failedAmong(orders)
	for _, search := range []struct {
		path string
		rows int
	}{
		{fmt.Sprint("executions?where=order=", failed+1), 1}, {"executions?where=order=none", 0}, {"executions?limit=100&where=shop=main", 100},
		{fmt.Sprint("dead-letters?where=order=", failed), 1},
	} {
		await(search.path, func() bool { return r.rowsAt(search.path) == search.rows })
		fmt.Printf("among %d: %6.1f ms for %s\n", orders, ms(median(11, func() { r.rowsAt(search.path) })), search.path)
	}
}
