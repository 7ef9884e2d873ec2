// Worker runs the node type acme.charge on the queue "billing". See docs/go.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/belay-engine/belay/pkg/custom"
)

// Charge is the node's parameters.
type Charge struct {
	Card  string `json:"card"`
	Cents int    `json:"cents"`
}

// Receipt is the node's item.
type Receipt struct {
	Reference string `json:"reference"`
	Cents     int    `json:"cents"`
}

// bank stands for a payment provider's client. The card "busy" gets through at the second try, and "expired" never.
type bank struct{ tried sync.Map }

func (b *bank) charge(_ context.Context, key string, charge Charge) (Receipt, error) {
	_, triedBefore := b.tried.LoadOrStore(key, true)
	switch {
	case charge.Card == "expired":
		return Receipt{}, custom.Refused("card_declined", fmt.Errorf("the card was declined for %d cents", charge.Cents))
	case charge.Card == "busy" && !triedBefore:
		return Receipt{}, custom.Unavailable(0, errors.New("the bank is busy"))
	}
	return Receipt{Reference: key, Cents: charge.Cents}, nil
}

func main() {
	custom.Main("billing", custom.Node[Charge, Receipt]{Type: "acme.charge", Idempotent: true, Run: new(bank).charge})
}
