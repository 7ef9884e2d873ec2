package redisledger

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belay-engine/belay/pkg/store/ledger"
)

func (l *Ledger) onRoster(ctx context.Context, roster string, args ...any) (*redis.Cmd, error) {
	return l.run(ctx, l.roster, []string{l.prefix + ":roster:" + roster}, args...)
}

func decodeWait(reply *redis.Cmd, err error) (time.Duration, error) {
	if err != nil {
		return 0, err
	}
	wait, err := reply.Int64()
	return time.Duration(wait) * time.Microsecond, err
}

// Hold implements ledger.Shared.
func (l *Ledger) Hold(ctx context.Context, roster, member string, capacity int, lasts time.Duration) (time.Duration, error) {
	return decodeWait(l.onRoster(ctx, roster, "hold", member, max(capacity, 1), lasts.Microseconds()))
}

// Book implements ledger.Shared.
func (l *Ledger) Book(ctx context.Context, roster, member string, spacing time.Duration) (time.Duration, error) {
	return decodeWait(l.onRoster(ctx, roster, "book", member, spacing.Microseconds(), max(ledger.BookingLasts, spacing).Microseconds()))
}

// Drop implements ledger.Shared.
func (l *Ledger) Drop(ctx context.Context, roster string, members ...string) error {
	args := []any{"drop"}
	for _, member := range members {
		args = append(args, member)
	}
	_, err := l.onRoster(ctx, roster, args...)
	return err
}

// Members implements ledger.Shared.
func (l *Ledger) Members(ctx context.Context, roster string) (map[string]time.Duration, error) {
	reply, err := l.onRoster(ctx, roster, "members")
	if err != nil {
		return nil, err
	}
	fields, err := reply.Slice()
	members := map[string]time.Duration{}
	for pair := range slices.Chunk(fields, 2) {
		members[pair[0].(string)] = time.Duration(pair[1].(int64)) * time.Microsecond
	}
	return members, err
}

// Count implements ledger.Shared.
func (l *Ledger) Count(ctx context.Context, roster string) (int, error) {
	reply, err := l.onRoster(ctx, roster, "count")
	if err != nil {
		return 0, err
	}
	return reply.Int()
}

// Swap implements ledger.Shared.
func (l *Ledger) Swap(ctx context.Context, key string, old, value []byte, keep time.Duration) ([]byte, error) {
	reply, err := l.run(ctx, l.swap, []string{l.swappedKey(key)}, old, value, keep.Milliseconds())
	if err != nil {
		return nil, err
	}
	stands, err := reply.Text()
	return []byte(stands), err
}

// Increment implements ledger.Shared.
func (l *Ledger) Increment(ctx context.Context, key string, keep time.Duration) (int, error) {
	reply, err := l.run(ctx, l.increment, []string{l.prefix + ":count:" + key}, keep.Milliseconds())
	if err != nil {
		return 0, err
	}
	return reply.Int()
}
