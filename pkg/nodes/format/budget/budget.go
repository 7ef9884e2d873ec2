// Package budget bounds a conversion whose output can be far larger than its input.
package budget

import (
	"cmp"
	"context"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
)

// Budget counts the bytes that one conversion builds. Once it has run out, or
// its context has ended, it stays so: a recursive writer may stop where it is
// and leave its caller to ask Err.
type Budget struct {
	ctx          context.Context
	limit, spent int
	// taken is how much the process has set aside for it.
	taken int
	calls int
	err   error
}

// New returns a budget of limit bytes.
func New(ctx context.Context, limit int) *Budget { return &Budget{ctx: ctx, limit: limit} }

// Spend counts bytes that are about to be built, waits for room for them, and reports whether the work may go on.
func (b *Budget) Spend(bytes int) bool {
	const callsBetweenChecks = 256
	b.spent += bytes
	b.calls++
	switch {
	case b.err != nil:
	case b.spent > b.limit:
		b.err = fault.Fatal(fault.Limit, "the converted data is larger than the limit of %d bytes for one execution", b.limit)
	case b.spent-b.taken >= capacity.Step:
		b.err = cmp.Or(capacity.Take(b.ctx, b.spent-b.taken), context.Cause(b.ctx))
		b.taken = b.spent
	case b.calls%callsBetweenChecks == 0:
		b.err = context.Cause(b.ctx)
	}
	return b.err == nil
}

// Err returns why the work had to stop, or nil.
func (b *Budget) Err() error { return b.err }
