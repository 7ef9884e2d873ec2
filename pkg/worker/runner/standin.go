package runner

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// StandIn takes the place of the outside world in a test. It gets each call before the engine has
// decided on it, may hold it back, and returns what is to be called in place of its Send.
type StandIn func(Outgoing) func(ctx context.Context, idempotencyKey string) ([]byte, error)

// Outgoing is a call with its place.
type Outgoing struct {
	node.Operation
	Start *pb.Start
	Plan  *engine.Plan
	Node  *engine.Node
	// Wanted is what the journal is to hold of it.
	Wanted *pb.Operation
}

// freshSeed gives chance to a try that has none recorded. A test gets the same each time.
func (o *operations) freshSeed() (seed [32]byte) {
	if o.env.StandIn != nil {
		return sha256.Sum256(fmt.Append(nil, journal.Key(o.state.Start.Root, o.slot, 0), o.try))
	}
	_, _ = rand.Read(seed[:]) // never fails
	return seed
}
