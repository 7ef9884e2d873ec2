package gate

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// Change is what a call's outcome did to a rule.
type Change string

// The changes.
const (
	Opened Change = "breaker_opened"
	Closed Change = "breaker_closed"
	Cooled Change = "retry_after_heeded"
)

// marks are what a rule knows of its hosts, each for a time. One read gives all that a call must know.
type marks map[string]time.Duration

// The marks, each followed by a host. A breaker that is tripped and no longer open lets one probe through.
const (
	markCooling = "cooling "
	markFailing = "failing "
	markTripped = "tripped "
	markOpen    = "open "
)

const (
	// streakLasts is how long a failure counts towards opening a breaker, with no success after it.
	streakLasts = time.Hour
	// trippedLasts is how long a breaker waits for a probe before it forgets.
	trippedLasts = 24 * time.Hour
)

func marksOf(rule string) string { return "marks " + rule }

func (p *Pass) checkHost(ctx context.Context) error {
	governing := p.Rules.Breaker()
	var cooling *Wait
	for _, rule := range p.Rules {
		if !rule.WatchesHosts() {
			continue
		}
		found, err := persist(ctx, func() (marks, error) { return p.store.Members(ctx, marksOf(rule.Name)) })
		if err != nil {
			return err
		}
		if rule.Name == governing.Name {
			p.marks = found
		}
		if left := found[markCooling+p.Host]; left > 0 {
			cooling = &Wait{Reason: RetryAfter, Rule: rule.Name, For: left}
		}
	}
	// The turns of those who wait here pass meanwhile, and they must not all go at once afterwards.
	switch left := p.marks[markOpen+p.Host]; {
	case left > 0 && !p.waitsOut(governing.Breaker):
		return p.circuitOpen(governing)
	case left > 0:
		return cmp.Or[error](p.Requeue(ctx), &Wait{Reason: BreakerOpen, Rule: governing.Name, For: left})
	case cooling != nil:
		return cmp.Or[error](p.Requeue(ctx), cooling)
	}
	return nil
}

func (p *Pass) waitsOut(breaker *policy.Breaker) bool { return breaker.Wait && !p.HasFallback }

func (p *Pass) circuitOpen(rule policy.Rule) error {
	failure := fault.New(fault.CircuitOpen, "the breaker of rule %s is open, so %s was not called", rule.Name, p.Host)
	failure.Delivery, failure.Permanent = fault.Unsent, true
	failure.Detail = item.NewObject(1).SetText("code", string(fault.CircuitOpen))
	return failure
}

func (p *Pass) isProbe() bool { return p.marks[markTripped+p.Host] > 0 }

func (p *Pass) takeProbe(ctx context.Context) error {
	if !p.isProbe() {
		return nil
	}
	rule := p.Rules.Breaker()
	err := p.take(ctx, "probe "+rule.Name+" "+p.Host, 1, Wait{Reason: BreakerOpen, Rule: rule.Name})
	if err == nil {
		// Another probe may have ended since the marks were read.
		return p.checkHost(ctx)
	}
	if ctx.Err() == nil && !p.waitsOut(rule.Breaker) {
		return p.circuitOpen(rule)
	}
	return err
}

func (p *Pass) report(rule string, change Change) {
	if p.Changed != nil {
		p.Changed(rule, change)
	}
}

func (p *Pass) mark(ctx context.Context, rule, mark string, lasts time.Duration) {
	_, _ = p.hold(ctx, marksOf(rule), mark+p.Host, unbounded, lasts) // the next failure marks it again
}

func (p *Pass) heedRetryAfter(ctx context.Context, failure *fault.Error) {
	if failure == nil || failure.Status != http.StatusTooManyRequests || failure.RetryAfter <= 0 {
		return
	}
	asked := min(failure.RetryAfter, p.LongestRetryAfter)
	for _, rule := range p.Rules {
		if !rule.WatchesHosts() {
			continue
		}
		if found, _ := p.store.Members(ctx, marksOf(rule.Name)); found[markCooling+p.Host] < asked {
			p.mark(ctx, rule.Name, markCooling, asked)
			p.report(rule.Name, Cooled)
		}
	}
}

// judgeHost moves the breaker. A failure that it does not count, such as a 404, shows that the host is up.
func (p *Pass) judgeHost(ctx context.Context, failure *fault.Error) {
	rule := p.Rules.Breaker()
	breaker, streak := rule.Breaker, "streak "+rule.Name+" "+p.Host
	switch {
	case breaker == nil:
	case failure != nil && breaker.On.Has(failure):
		if p.isProbe() || breaker.Failures == 1 || p.completesStreak(ctx, rule, streak) {
			p.mark(ctx, rule.Name, markOpen, breaker.OpenFor)
			p.mark(ctx, rule.Name, markTripped, breaker.OpenFor+trippedLasts)
			p.report(rule.Name, Opened)
		}
	case p.isProbe():
		_ = p.drop(ctx, streak)
		_ = p.drop(ctx, marksOf(rule.Name), markFailing+p.Host, markTripped+p.Host, markOpen+p.Host)
		p.report(rule.Name, Closed)
	case p.marks[markFailing+p.Host] > 0:
		_ = p.drop(ctx, marksOf(rule.Name), markFailing+p.Host)
		_ = p.drop(ctx, streak)
	}
}

// completesStreak counts a failure on a roster that has room for all but the last.
func (p *Pass) completesStreak(ctx context.Context, rule policy.Rule, streak string) bool {
	full, _ := p.hold(ctx, streak, p.member, rule.Breaker.Failures-1, streakLasts)
	if full == 0 {
		p.mark(ctx, rule.Name, markFailing, streakLasts)
	}
	return full > 0
}
