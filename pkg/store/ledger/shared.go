package ledger

import (
	"context"
	"time"
)

// Shared is the state by which workers keep to limits together. Most of it is
// rosters: named sets in which each member has a time, by the store's clock.
// Rosters need not outlast the store's process; what Swap stores is durable.
type Shared interface {
	// Hold keeps a member on a roster for a time from now, unless capacity others are
	// on it. Then it returns how long the first of those has left, which is never 0.
	Hold(ctx context.Context, roster, member string, capacity int, lasts time.Duration) (wait time.Duration, err error)
	// Book gives a member a turn: now, or spacing after the roster's last. It returns how
	// far off the turn is. A member keeps its turn until BookingLasts after it.
	Book(ctx context.Context, roster, member string, spacing time.Duration) (wait time.Duration, err error)
	// Drop takes members off a roster. With none named, it takes all.
	Drop(ctx context.Context, roster string, members ...string) error
	// Members returns those whose time is still to come, and how far off it is.
	Members(ctx context.Context, roster string) (map[string]time.Duration, error)
	// Count is the number of Members.
	Count(ctx context.Context, roster string) (int, error)

	// Swap replaces the value under a key, for a time, if it is old. An empty value
	// is none, and equal values only read. It returns the value that stands.
	Swap(ctx context.Context, key string, old, value []byte, keep time.Duration) ([]byte, error)
	// Increment adds one to a count, keeps it for a time from now, and returns it. It alone counts a call that is repeated twice.
	Increment(ctx context.Context, key string, keep time.Duration) (int, error)
}

// BookingLasts is how late a member may come for its turn.
const BookingLasts = 10 * time.Minute
