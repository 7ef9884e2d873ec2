package order

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Store is LINES, and what the usher looks up. *streams.Streams implements it.
type Store interface {
	FollowLines(ctx context.Context, apply func(streams.LineChange)) (run func(), catchUp func(context.Context) error)
	ReceiveClosed(ctx context.Context, take func(origin uint64)) error
	InLine(ctx context.Context, id uint64) (*pb.Task, error)
	TicketOf(ctx context.Context, id uint64) (*pb.Ticket, error)
	Leave(ctx context.Context, id uint64) error
	PutHold(ctx context.Context, id uint64) error
	LiftHold(ctx context.Context, id uint64) error
	DropHold(ctx context.Context, id uint64) error
	Archived(ctx context.Context, id uint64, withJournal bool) (streams.Stored, error)
	DeadLetter(ctx context.Context, origin uint64, withJournal bool) (streams.Stored, error)
}

// Config is an usher's parts.
type Config struct {
	Store  Store
	Ledger ledger.Ledger
	// Rules returns the policy file in force, or nil.
	Rules func() *policy.File
	// Enqueue returns once a task is on TASKS.
	Enqueue func(context.Context, *pb.Task) error
}

const (
	roundEvery = time.Second
	// postLasts is how long after the usher dies another scheduler takes over.
	postLasts = 3 * time.Second
	post      = "usher"
	// mostVisits is how many entries are seen to at once, which lets their writes share a sync.
	mostVisits = 512
	// An entry that has its turn or a hold is looked at again ever more seldom, in case news of it was lost.
	soonestRevisit, latestRevisit = 5 * time.Second, time.Minute
)

// Usher keeps a scheduler's copy of the lines, and lets executions in while no other scheduler does.
type Usher struct {
	Config
	member string
	wakes  chan struct{}
	begun  chan struct{}

	mu    sync.Mutex
	lines *lines
	// catchUp is set once begun is closed.
	catchUp func(context.Context) error
	visits  int

	// These belong to Run. asked is true once it has asked for the post in this round.
	asked, leads bool
}

// New returns an usher whose Run must be called.
func New(config Config) *Usher {
	return &Usher{Config: config, member: rand.Text(), wakes: make(chan struct{}, 1), begun: make(chan struct{}), lines: newLines()}
}

// Run follows LINES until ctx ends, and lets executions in until drain ends.
func (u *Usher) Run(ctx, drain context.Context) {
	err := streams.Persist(ctx, "listening for closed dead letters", func() error {
		return u.Store.ReceiveClosed(ctx, func(origin uint64) { u.change(func() { u.lines.noticeHolds(origin) }) })
	})
	for err == nil && ctx.Err() == nil {
		u.follow(ctx, drain)
	}
}

func (u *Usher) change(do func()) {
	u.mu.Lock()
	do()
	u.mu.Unlock()
	select {
	case u.wakes <- struct{}{}:
	default:
	}
}

// read shows the lines with their fronts up to date.
func (u *Usher) read(look func(*lines)) {
	rules := u.Rules()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.lines.refresh(rules)
	look(u.lines)
}

// CatchUp returns once the copy holds all that was stored before the call.
func (u *Usher) CatchUp(ctx context.Context) error {
	select {
	case <-u.begun:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	u.mu.Lock()
	catchUp := u.catchUp
	u.mu.Unlock()
	return catchUp(ctx)
}

// follow reads LINES from its start. It returns if it has been out of touch for so long that it may have missed a removal.
func (u *Usher) follow(life, drain context.Context) {
	ctx, stop := context.WithCancel(life)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	all := newLines()
	run, catchUp := u.Store.FollowLines(ctx, func(change streams.LineChange) { u.change(func() { all.apply(change) }) })
	u.change(func() {
		if u.lines = all; u.catchUp == nil {
			close(u.begun)
		}
		u.catchUp = func(caller context.Context) error {
			caller, cancel := context.WithCancel(caller)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			return catchUp(caller)
		}
	})
	running.Go(run)
	if streams.Persist(ctx, "reading the lines", func() error { return catchUp(ctx) }) != nil {
		return
	}

	inTouch, nextRound := time.Now(), time.Now().Add(roundEvery)
	for ctx.Err() == nil && time.Since(inTouch) < streams.LineMarkerLasts/2 {
		u.startVisits(ctx, drain, &running)
		select {
		case <-u.wakes:
		case <-ctx.Done():
		case <-time.After(time.Until(nextRound)):
		}
		// The clock decides, and not the select, which picks by chance when a wake-up and a round are both due.
		began := time.Now()
		if began.Before(nextRound) {
			continue
		}
		nextRound = began.Add(roundEvery)
		if u.round(ctx) == nil && began.Sub(inTouch) < streams.LineMarkerLasts/2 {
			inTouch = began
		} else {
			u.asked, u.leads = true, false
		}
	}
}

// round finds what time has made due.
func (u *Usher) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, postLasts)
	defer cancel()
	if err := u.CatchUp(ctx); err != nil {
		return err
	}
	now := time.Now()
	u.read(func(all *lines) {
		all.dismissHopeless(now)
		all.changed = nil
		for e, w := range all.watched {
			if !w.due.After(now) {
				all.changed = append(all.changed, e)
			}
		}
	})
	u.asked = false
	return nil
}

// takesPost asks at most once in a round, and only when there is work, so that a fleet without lines pays nothing.
func (u *Usher) takesPost(ctx, drain context.Context) bool {
	if drain.Err() != nil {
		if u.leads {
			_ = u.Ledger.Drop(ctx, post, u.member) // the post also runs out by itself
		}
		u.leads = false
	} else if !u.asked {
		asking, cancel := context.WithTimeout(ctx, postLasts)
		defer cancel()
		wait, err := u.Ledger.Hold(asking, post, u.member, 1, postLasts)
		u.asked, u.leads = true, err == nil && wait == 0
	}
	return u.leads
}

func (u *Usher) startVisits(ctx, drain context.Context, running *sync.WaitGroup) {
	idle := false
	u.read(func(all *lines) { idle = len(all.entries) == 0 })
	leads := !idle && u.takesPost(ctx, drain)
	u.read(func(all *lines) {
		if !leads {
			all.changed = nil // they stay due, for the next round
		}
		for ; len(all.changed) > 0 && u.visits < mostVisits; all.changed = all.changed[1:] {
			e := all.changed[0]
			w := all.watched[e]
			if w == nil || w.busy || w.due.After(time.Now()) {
				continue
			}
			w.busy, w.due = true, time.Now().Add(min(max(time.Since(w.since)/4, soonestRevisit), latestRevisit))
			u.visits++
			running.Go(func() { u.endVisit(all, e, w, u.visit(ctx, all, e, w)) })
		}
	})
}

func (u *Usher) endVisit(all *lines, e *entry, w *watch, err error) {
	u.change(func() {
		u.visits--
		switch w.busy = false; {
		case err != nil:
			slog.Debug("an execution in a line is left for later", "execution", e.id, "error", err)
			w.due = time.Now().Add(roundEvery / 2)
		case w.due.IsZero(): // it has changed meanwhile
			all.changed = append(all.changed, e)
		}
	})
}
