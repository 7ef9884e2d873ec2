package ledger

import (
	"context"

	"github.com/belay-engine/belay/pkg/pb"
)

// Copier is what a backup and a restore need of a ledger besides its everyday methods.
type Copier interface {
	// EachRemembered visits what the ledger keeps for a time: reserved and swapped keys, tombstones
	// and early stops. It visits all that is there throughout the call, and may visit one twice.
	EachRemembered(ctx context.Context, visit func(*pb.Receipt) error) error
	// Seed gives a new ledger the epochs of another, before its first Check. An execution's is at its id modulo their number.
	Seed(ctx context.Context, epochs []string) error
}

// EpochPeriod is enough ids to meet every epoch of a ledger. From there on they repeat.
const EpochPeriod = 64
