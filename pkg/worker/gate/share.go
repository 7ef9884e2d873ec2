package gate

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
)

// A shared rate has a line for each key, which moves at the full rate, in front of the common one. A key
// may have only a few turns in the common line at once, so keys take turns there, and one alone gets all.
const (
	// shareAhead is how much of the common line one key may have booked.
	shareAhead = 250 * time.Millisecond
	// shareGrace is how late a call may come for its turn before another of its key may book one.
	shareGrace = time.Second
)

func keyedTurnsOf(rule *policy.Rule, key string) string { return turnsOf(rule) + " " + key }
func bookedOf(rule *policy.Rule, key string) string     { return "booked " + rule.Name + " " + key }

// sharingOf is the roster of the calls that wait in their key's line, which only counts them.
func sharingOf(rule *policy.Rule) string { return "sharing " + rule.Name }

// awaitShare comes before any common line is booked, where a key's whole backlog would stand in front of other keys.
func (p *Pass) awaitShare(ctx context.Context) error {
	for _, rule := range p.Rules {
		if rule.Rate == nil || rule.Share == nil {
			continue
		}
		wait, err := p.waitInKeyLine(ctx, rule)
		if err == nil && wait > 0 {
			_, err = p.hold(ctx, sharingOf(rule), p.ID, unbounded, wait)
		}
		if err != nil {
			return err
		}
		if wait > 0 {
			return &Wait{Reason: RateLimit, Rule: rule.Name, For: wait}
		}
	}
	return nil
}

// waitInKeyLine returns 0 once the call may book a common turn.
func (p *Pass) waitInKeyLine(ctx context.Context, rule *policy.Rule) (time.Duration, error) {
	key, spacing := p.Shares[rule], spacingOf(rule.Rate)
	line := keyedTurnsOf(rule, key)
	if wait, err := p.book(ctx, line, p.ID, spacing); wait > 0 || err != nil {
		return wait, err
	}
	full, err := p.hold(ctx, bookedOf(rule, key), p.ID, max(int(shareAhead/spacing), 2), shareGrace)
	if full == 0 || err != nil {
		return 0, err
	}
	if err := p.drop(ctx, line, p.ID); err != nil {
		return 0, err
	}
	wait, err := p.book(ctx, line, p.ID, spacing)
	return max(wait, full-shareGrace, soonestRepoll), err
}

// noteBooked counts the call against its keys until its common turn, which is so far off.
func (p *Pass) noteBooked(ctx context.Context, wait time.Duration) (err error) {
	for _, rule := range p.Rules {
		switch {
		case rule.Rate == nil || rule.Share == nil || err != nil:
		case wait == 0:
			err = p.drop(ctx, bookedOf(rule, p.Shares[rule]), p.ID)
		default:
			_, err = p.hold(ctx, bookedOf(rule, p.Shares[rule]), p.ID, unbounded, wait+shareGrace)
		}
	}
	return err
}

// Shared slots go to keys in turn. A key whose call finds none joins a short line, and a slot is left free for
// each key that is ahead in it and still asks. One whose calls have parked keeps its place, and no slot.
const (
	mostNext    = 128
	nextLasts   = time.Minute
	askingLasts = 200 * time.Millisecond
	// askingMark comes before a key in the line's roster.
	askingMark = "asking "
)

func nextOf(rule *policy.Rule) string { return "next " + rule.Name }

func (p *Pass) takeSharedSlot(ctx context.Context, rule *policy.Rule) error {
	key := p.Shares[rule]
	next, err := persist(ctx, func() (map[string]time.Duration, error) { return p.store.Members(ctx, nextOf(rule)) })
	if err != nil {
		return err
	}
	own, isNext := next[key]
	slots := rule.Concurrency
	for other, left := range next {
		if next[askingMark+other] > 0 && (!isNext || left < own) {
			slots--
		}
	}
	switch taken, err := p.takePlace(ctx, slotsOf(rule), slots); {
	case err != nil, taken && !isNext:
		return err
	case taken:
		return p.drop(ctx, nextOf(rule), key, askingMark+key)
	}
	if !isNext {
		full, err := p.hold(ctx, nextOf(rule), key, mostNext, nextLasts)
		if err != nil {
			return err
		}
		isNext = full == 0
	}
	polls := pollsOf(rule.Name)
	if isNext {
		polls += " " + key
		if _, err := p.hold(ctx, nextOf(rule), askingMark+key, unbounded, askingLasts); err != nil {
			return err
		}
	}
	return p.poll(ctx, polls, rule.Concurrency, Wait{Reason: ConcurrencyLimit, Rule: rule.Name, Stays: isNext})
}
