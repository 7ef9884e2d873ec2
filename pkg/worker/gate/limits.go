package gate

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
)

func slotsOf(rule *policy.Rule) string  { return "slots " + rule.Name }
func windowOf(rule *policy.Rule) string { return "window " + rule.Name }

// turnsOf names the rate too, so that a raised limit does not stand in the old one's line.
func turnsOf(rule *policy.Rule) string { return "turns " + rule.Name + " " + rule.Rate.String() }

// transit is how long a request is given to reach its host, when no answer proves that it has.
func transit(rate *policy.Rate) time.Duration { return min(rate.Per/20, time.Second) }

// spacingOf spreads calls evenly, a little under the rate, so that a call on time finds room in the window.
func spacingOf(rate *policy.Rate) time.Duration {
	return (rate.Per + transit(rate)*5/4) / time.Duration(rate.Calls)
}

func (p *Pass) awaitTurn(ctx context.Context) error {
	longest := Wait{Reason: RateLimit}
	for _, rule := range p.Rules {
		if rule.Rate == nil {
			continue
		}
		wait, err := p.book(ctx, turnsOf(rule), p.ID, spacingOf(rule.Rate))
		if err != nil {
			return err
		}
		if wait > longest.For {
			longest.Rule, longest.For = rule.Name, wait
		}
	}
	if err := p.noteBooked(ctx, longest.For); longest.For == 0 || err != nil {
		return err
	}
	return &longest
}

// Requeue gives up the call's turns, so that it gets new ones when it next comes.
func (p *Pass) Requeue(ctx context.Context) error {
	for _, rule := range p.Rules {
		if rule.Rate != nil {
			if err := p.drop(ctx, turnsOf(rule), p.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Pass) takeSlots(ctx context.Context) (err error) {
	for _, rule := range p.Rules {
		switch {
		case rule.Concurrency == 0 || err != nil:
		case rule.Share != nil:
			err = p.takeSharedSlot(ctx, rule)
		default:
			err = p.take(ctx, slotsOf(rule), rule.Concurrency, Wait{Reason: ConcurrencyLimit, Rule: rule.Name})
		}
	}
	return err
}

// enterWindows takes a place in each rate's sliding window. A place is held
// from before the request leaves until one whole period after it has arrived,
// so however late a worker is, the host never counts more than the limit.
func (p *Pass) enterWindows(ctx context.Context) error {
	for _, rule := range p.Rules {
		if rule.Rate == nil {
			continue
		}
		wait, err := p.hold(ctx, windowOf(rule), p.member, rule.Rate.Calls, rule.Rate.Per+placeLasts)
		if err != nil {
			return err
		}
		if wait > 0 {
			p.leaveWindows(ctx)
			return &Wait{Reason: RateLimit, Rule: rule.Name, For: min(wait, rule.Rate.Per)}
		}
		p.windows = append(p.windows, place{windowOf(rule), rule.Rate.Per})
	}
	return nil
}

// Sending must be called as the request leaves.
func (p *Pass) Sending(ctx context.Context) {
	if p.windows == nil {
		return
	}
	shortest := time.Second
	for _, rule := range p.Rules {
		if rule.Rate != nil {
			shortest = min(shortest, transit(rule.Rate))
		}
	}
	p.sentTimer = time.AfterFunc(shortest, func() { p.startPeriods(ctx) })
}

// startPeriods runs once the request has been answered, or has had its time to arrive.
func (p *Pass) startPeriods(ctx context.Context) {
	for _, window := range p.windows {
		_, _ = p.store.Hold(ctx, window.roster, p.member, unbounded, window.lasts) // failing, it only holds the place longer
	}
}

// leaveWindows gives the places back at once if the request has not left.
func (p *Pass) leaveWindows(ctx context.Context) {
	if p.sentTimer != nil {
		if p.sentTimer.Stop() {
			p.startPeriods(ctx)
		}
		return
	}
	for _, window := range p.windows {
		_ = p.drop(ctx, window.roster, p.member)
	}
	p.windows = nil
}
