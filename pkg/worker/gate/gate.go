// Package gate holds the fleet's calls to the rate limits, concurrency limits,
// breakers and business keys of the policy file. Its state is in the ledger.
//
// A call goes through in two steps, because its intent is committed between
// them. Enter does the waiting, while nothing is recorded and the execution can
// park. Depart comes just before the request leaves, and is what holds a rate.
package gate

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Reason is why a call does not leave now.
type Reason string

// The reasons.
const (
	RateLimit        Reason = "rate_limit"
	ConcurrencyLimit Reason = "concurrency_limit"
	RetryAfter       Reason = "retry_after"
	BreakerOpen      Reason = "breaker_open"
	KeyInUse         Reason = "key_in_use"
)

// Wait is the error of a call that must come again.
type Wait struct {
	Reason Reason
	Rule   string
	For    time.Duration
	// Polls is true if the call only gets to ask again then, as nobody knows when its turn comes.
	Polls bool
	// Stays is true if a slot is being kept for the call, which should therefore ask again without parking.
	Stays bool
}

func (w *Wait) Error() string { return "rule " + w.Rule + " holds the call back: " + string(w.Reason) }

// Call is a request that wants to leave.
type Call struct {
	// ID is the same each time that one try of an operation asks, so that it keeps its turn.
	ID string
	// Host is whom it calls, or else the type of its node.
	Host  string
	Rules policy.Rules
	// Shares holds the call's key under each rule that shares its limits.
	Shares map[*policy.Rule]string
	// Claim is set for a write with a business key.
	Claim *Claim
	// LongestRetryAfter bounds how long a 429 can pause the host.
	LongestRetryAfter time.Duration
	// HasFallback makes the call fail at an open breaker, even one that has others wait.
	HasFallback bool
}

// Pass is one try of a call to get through. It must be closed, however that went.
type Pass struct {
	Call
	// Changed, if set, hears what the call's outcome did to a rule.
	Changed func(rule string, change Change)

	store ledger.Shared
	// member stands for this pass on rosters. It is random, so that a worker
	// that has lost the execution cannot give away its successor's places.
	member string
	// earlier counts the call's passes before this one. Each books a new turn to poll.
	earlier int
	// places are held for as long as the pass is open, and windows are the rates' rosters that it is on.
	places, windows []place
	// marks are the governing breaker's, as the call found them.
	marks        marks
	claimed      claimed
	stopRenewing func()
	sentTimer    *time.Timer
}

type place struct {
	roster string
	lasts  time.Duration
}

const (
	// placeLasts is how long after a worker dies its places come back.
	placeLasts = 10 * time.Second
	renewEvery = 2 * time.Second
	// afterwards bounds what is written once a call is over. If that fails, places run out by themselves.
	afterwards = 10 * time.Second
	unbounded  = math.MaxInt32
)

// Open begins a try.
func Open(store ledger.Shared, call Call) *Pass {
	return &Pass{Call: call, store: store, member: rand.Text()}
}

// Again returns a new pass for the call of one that has been closed.
func (p *Pass) Again() *Pass {
	return &Pass{Call: p.Call, Changed: p.Changed, store: p.store, member: p.member, earlier: p.earlier + 1}
}

// persist waits out a ledger that is down, so that an outage never fails a node.
func persist[T any](ctx context.Context, ask func() (T, error)) (answer T, err error) {
	err = streams.Persist(ctx, "consulting the fleet's limits", func() error {
		answer, err = ask()
		return err
	})
	return answer, err
}

func (p *Pass) hold(ctx context.Context, roster, member string, capacity int, lasts time.Duration) (time.Duration, error) {
	return persist(ctx, func() (time.Duration, error) { return p.store.Hold(ctx, roster, member, capacity, lasts) })
}

func (p *Pass) book(ctx context.Context, roster, member string, spacing time.Duration) (time.Duration, error) {
	return persist(ctx, func() (time.Duration, error) { return p.store.Book(ctx, roster, member, spacing) })
}

func (p *Pass) drop(ctx context.Context, roster string, members ...string) error {
	return streams.Persist(ctx, "leaving a roster", func() error { return p.store.Drop(ctx, roster, members...) })
}

// Enter returns nil if the call may commit its intent. Otherwise it returns a
// *Wait, a *Done, a *fault.Error with which the call fails, or why ctx ended.
func (p *Pass) Enter(ctx context.Context) error {
	for _, check := range []func(context.Context) error{p.checkClaim, p.checkHost, p.awaitShare, p.awaitTurn, p.takeSlots, p.takeProbe} {
		if err := check(ctx); err != nil {
			return err
		}
	}
	p.keepPlaces(ctx)
	return nil
}

// Depart returns nil if the request must leave now, and Finish follow. After a *Wait it may be called again.
func (p *Pass) Depart(ctx context.Context) error {
	if err := p.enterWindows(ctx); err != nil {
		return err
	}
	return p.stakeClaim(ctx)
}

// Rejoin takes the place of Enter and Depart for a call that left under an earlier pass, so that Finish can follow.
// InDoubt is true if a try before that call may have taken effect.
func (p *Pass) Rejoin(ctx context.Context, inDoubt bool) {
	_ = p.checkHost(ctx) // it reads the breaker's marks, and has nothing left to hold back
	p.findOwnClaim(ctx, inDoubt)
}

// HoldsPlaces reports whether the call counts against a limit, a probe or a business key only while the pass is open.
func (p *Pass) HoldsPlaces() bool { return p.places != nil }

// Finish takes the outcome of a request that has left: its sealed result, or its failure.
func (p *Pass) Finish(ctx context.Context, sealedResult []byte, failure *fault.Error) {
	interrupted := ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), afterwards)
	defer cancel()
	p.finishClaim(ctx, sealedResult, failure)
	if !interrupted { // the execution's end says nothing about the host
		p.heedRetryAfter(ctx, failure)
		p.judgeHost(ctx, failure)
	}
}

// Close gives back what the pass holds.
func (p *Pass) Close(ctx context.Context) {
	if p.stopRenewing != nil {
		p.stopRenewing()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), afterwards)
	defer cancel()
	for _, held := range p.places {
		_ = p.drop(ctx, held.roster, p.member)
	}
	p.leaveWindows(ctx)
}

// Those who poll for a place take turns, so that a long line costs the ledger no more than a short one.
const (
	pollSpacing   = 20 * time.Millisecond
	closestPolls  = 2 * time.Millisecond
	soonestRepoll = 20 * time.Millisecond
)

// take gets one of a roster's places until the pass closes, or returns the wait with its time filled in.
func (p *Pass) take(ctx context.Context, roster string, capacity int, wait Wait) error {
	if taken, err := p.takePlace(ctx, roster, capacity); taken || err != nil {
		return err
	}
	return p.poll(ctx, pollsOf(wait.Rule), capacity, wait)
}

func (p *Pass) takePlace(ctx context.Context, roster string, capacity int) (taken bool, err error) {
	if capacity < 1 {
		return false, nil
	}
	if full, err := p.hold(ctx, roster, p.member, capacity, placeLasts); full > 0 || err != nil {
		return false, err
	}
	p.places = append(p.places, place{roster, placeLasts})
	return true, nil
}

func pollsOf(rule string) string { return "polls " + rule }

// poll returns the wait with the call's turn in a line of those who ask for one of so many places.
func (p *Pass) poll(ctx context.Context, line string, capacity int, wait Wait) error {
	turn, err := p.book(ctx, line, fmt.Sprint(p.member, " ", p.earlier), max(pollSpacing/time.Duration(capacity), closestPolls))
	if err != nil {
		return err
	}
	// In a long line, others ask for the slot that is kept.
	wait.For, wait.Polls, wait.Stays = max(turn, soonestRepoll), true, wait.Stays && turn <= soonestRepoll
	return &wait
}

func (p *Pass) keepPlaces(ctx context.Context) {
	if p.places == nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for streams.Pause(ctx, renewEvery) {
			for _, held := range p.places {
				// The call is under way, so it counts even if its place has run out meanwhile.
				_, _ = p.store.Hold(ctx, held.roster, p.member, unbounded, held.lasts)
			}
		}
	})
	p.stopRenewing = func() {
		cancel()
		renewing.Wait()
	}
}
