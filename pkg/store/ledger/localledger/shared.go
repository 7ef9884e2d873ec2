package localledger

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// swappedKind is followed by a key, and holds a pb.LedgerEntry with the value as its head.
const swappedKind = 's'

// Swap implements ledger.Shared.
func (l *Ledger) Swap(ctx context.Context, name string, old, value []byte, keep time.Duration) (stands []byte, err error) {
	k := append(key(swappedKind), name...)
	if bytes.Equal(old, value) {
		err = l.store.view(func(t table) { stands = load(t, k).Head })
		return stands, err
	}
	err = l.change(ctx, func(t table) error {
		if stands = load(t, k).Head; !bytes.Equal(stands, old) {
			return nil
		}
		if stands = value; len(value) == 0 {
			t.delete(k)
		} else {
			saveFor(t, k, &pb.LedgerEntry{Head: value}, keep)
		}
		return nil
	})
	return stands, err
}

// countKind is followed by a key, and holds a pb.LedgerEntry with the count as its parts.
const countKind = 'c'

// Increment implements ledger.Shared.
func (l *Ledger) Increment(ctx context.Context, name string, keep time.Duration) (count int, err error) {
	err = l.change(ctx, func(t table) error {
		k := append(key(countKind), name...)
		count = int(load(t, k).Parts) + 1
		saveFor(t, k, &pb.LedgerEntry{Parts: uint32(count)}, keep)
		return nil
	})
	return count, err
}

// rosters are kept in memory, as all that share them are in this process.
type rosters struct {
	mutex  sync.Mutex
	byName map[string]*roster
}

type roster struct {
	// order is sorted by time, and then by member.
	order []seat
	times map[string]time.Time
}

type seat struct {
	member string
	at     time.Time
}

func (r *roster) find(l seat) int {
	at, _ := slices.BinarySearchFunc(r.order, l, func(x, y seat) int { return cmp.Or(x.at.Compare(y.at), cmp.Compare(x.member, y.member)) })
	return at
}

func (r *roster) drop(member string) {
	if at, listed := r.times[member]; listed {
		index := r.find(seat{member, at})
		r.order = slices.Delete(r.order, index, index+1)
		delete(r.times, member)
	}
}

func (r *roster) put(member string, at time.Time) {
	r.drop(member)
	r.order, r.times[member] = slices.Insert(r.order, r.find(seat{member, at}), seat{member, at}), at
}

func (r *roster) after(at time.Time) []seat {
	return r.order[sort.Search(len(r.order), func(i int) bool { return r.order[i].at.After(at) }):]
}

func (r *roster) forgetUpTo(at time.Time) {
	rest := r.after(at)
	for _, l := range r.order[:len(r.order)-len(rest)] {
		delete(r.times, l.member)
	}
	r.order = rest
}

func (all *rosters) use(name string, do func(r *roster, now time.Time)) error {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	r := all.byName[name]
	if r == nil {
		r = &roster{times: map[string]time.Time{}}
	}
	if do(r, time.Now()); len(r.order) == 0 {
		delete(all.byName, name)
	} else if all.byName == nil {
		all.byName = map[string]*roster{name: r}
	} else {
		all.byName[name] = r
	}
	return nil
}

// Hold implements ledger.Shared.
func (all *rosters) Hold(_ context.Context, name, member string, capacity int, lasts time.Duration) (wait time.Duration, err error) {
	err = all.use(name, func(r *roster, now time.Time) {
		r.forgetUpTo(now)
		if _, listed := r.times[member]; listed || len(r.order) < max(capacity, 1) {
			r.put(member, now.Add(lasts))
		} else {
			wait = r.order[0].at.Sub(now)
		}
	})
	return wait, err
}

// Book implements ledger.Shared.
func (all *rosters) Book(_ context.Context, name, member string, spacing time.Duration) (wait time.Duration, err error) {
	err = all.use(name, func(r *roster, now time.Time) {
		r.forgetUpTo(now.Add(-max(ledger.BookingLasts, spacing)))
		if _, listed := r.times[member]; !listed {
			if len(r.order) > 0 {
				wait = max(r.order[len(r.order)-1].at.Add(spacing).Sub(now), 0)
			}
			r.put(member, now.Add(wait))
		}
		wait = max(r.times[member].Sub(now), 0)
	})
	return wait, err
}

// Drop implements ledger.Shared.
func (all *rosters) Drop(_ context.Context, name string, members ...string) error {
	return all.use(name, func(r *roster, _ time.Time) {
		for _, member := range members {
			r.drop(member)
		}
		if len(members) == 0 {
			r.order = nil
		}
	})
}

// Members implements ledger.Shared.
func (all *rosters) Members(_ context.Context, name string) (map[string]time.Duration, error) {
	members := map[string]time.Duration{}
	return members, all.use(name, func(r *roster, now time.Time) {
		for _, l := range r.after(now) {
			members[l.member] = l.at.Sub(now)
		}
	})
}

// Count implements ledger.Shared.
func (all *rosters) Count(_ context.Context, name string) (count int, err error) {
	err = all.use(name, func(r *roster, now time.Time) { count = len(r.after(now)) })
	return count, err
}
