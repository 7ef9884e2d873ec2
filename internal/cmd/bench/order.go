package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

var (
	behindKey = flag.Int("behind", 100_000, "how many executions wait behind one key in the order scenario")
	orderTime = flag.Duration("order-time", 8*time.Second, "how long each rate of the order scenario is measured")
)

// order compares a workflow without a rule, and the other keys of one that has a rule, before and after one key has a long line.
func order(r *rig) {
	r.stores()
	r.worker()
	r.deployCall("free", "lastNode", "")
	ordered := r.deployCall("ordered", "lastNode", "")
	stuck := r.deploy(sketch.Series(sketch.Webhook("stuck", "onReceived"), sketch.Request("Call", "POST", r.api+"/?fail={{ $json.body.fail }}")))
	r.rate("free", 256, 2*time.Second)
	fmt.Printf("with no rules:    %6.0f executions/s without a rule\n", r.rate("free", 256, *orderTime))

	rules := fmt.Sprintf(`rules: [{name: in-order, match: {workflow: [%q, %q]}, executions: {key: "{{ $json.body.key }}", onFailure: hold}}]`, ordered, stuck)
	r.setRules(rules)
	report := func(when string) {
		free, keyed := r.rate("free", 256, *orderTime), r.keyedRate("ordered", 256)
		alone := median(101, func() { r.call("ordered", `{"key":"alone"}`) })
		fmt.Printf("%-17s %6.0f executions/s without a rule, %6.0f on 256 keys, %.1f ms for one call; the scheduler has %.0f MB\n",
			when, free, keyed, ms(alone), procMB(r.front, "status", "RssAnon"))
	}
	report("with a rule:")

	r.call("stuck", `{"key":"busy","fail":true}`)
	var sent atomic.Int64
	filling := timed(func() {
		r.loop(256, func() bool { return sent.Add(1) <= int64(*behindKey) && r.call("stuck", `{"key":"busy"}`) != "" })
	})
	report(fmt.Sprintf("%d waiting:", *behindKey))
	page := median(3, func() { r.get("executions?status=new&workflowId=" + stuck) })
	check(r.front.Stop())
	restart := timed(func() {
		check(r.front.Start())
		r.call("ordered", `{"key":"alone"}`)
	})
	fmt.Printf("they were accepted at %.0f/s; a page of them takes %.0f ms; a new scheduler runs its first ordered call after %.1f s\n",
		float64(*behindKey)/filling.Seconds(), ms(page), restart.Seconds())

	events := *behindKey / 10
	fmt.Printf("%d events on 200 keys run at %.0f/s\n", events, r.eventRate("ordered", events))

	letter := item.Text(item.At(item.AsArray(item.At(r.get("dead-letters"), "data"))[0], "id"))
	before := r.calls.Load()
	r.ask(http.MethodDelete, "/api/v1/dead-letters/"+letter, "")
	time.Sleep(*orderTime / 2)
	fmt.Printf("one key's line moves at %.0f executions/s\n", float64(r.calls.Load()-before)/(*orderTime/2).Seconds())
}

// keyedRate is rate with a key for each caller.
func (r *rig) keyedRate(path string, width int) float64 {
	var answered atomic.Int64
	began := time.Now()
	r.loop(width, func() bool {
		r.call(path, fmt.Sprintf(`{"key":%d}`, answered.Add(1)%int64(width)))
		return time.Since(began) < *orderTime
	})
	return float64(answered.Load()) / time.Since(began).Seconds()
}

// eventRate publishes events in batches, and returns how many run in a second.
func (r *rig) eventRate(path string, count int) float64 {
	conn := must(nats.Connect("nats://" + r.Processes[0].Address))
	defer conn.Close()
	js, done := must(jetstream.New(conn)), r.calls.Load()+int64(count)
	return float64(count) / timed(func() {
		var batch []*nats.Msg
		for n := 1; n <= count; n++ {
			batch = append(batch, &nats.Msg{Subject: "belay.events." + path, Data: fmt.Appendf(nil, `{"key":%d}`, n%200)})
			if n%500 == 0 || n == count {
				must(jetstreamext.PublishMsgBatch(context.Background(), js, batch))
				batch = nil
			}
		}
		await("the events", func() bool { return r.calls.Load() >= done })
	}).Seconds()
}
