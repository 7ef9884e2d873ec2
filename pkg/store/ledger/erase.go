package ledger

import (
	"context"

	"github.com/belay-engine/belay/pkg/pb"
)

// Eraser is what an erasure needs of a ledger besides its everyday methods.
type Eraser interface {
	Copier
	// Rewrite replaces the value of a key, or the head of a tombstone, if that is still the receipt's. Its end stays.
	// It returns the receipt of what stands, which has no value if nothing does.
	Rewrite(ctx context.Context, old *pb.Receipt, value []byte) (*pb.Receipt, error)
	// Scrub takes what has been removed or replaced out of the store's files. It returns a sentence for each place that it cannot reach.
	Scrub(context.Context) (remains []string, err error)
}
