// Package turn lets a workflow's executions have something one at a time.
//
// A turn has no lease of its own. Its holder has committed a claim to it, and keeps it through crashes
// and parks for as long as that claim is in its head. So a turn whose claim is gone is anyone's to take.
package turn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// patience is how long an execution waits on its worker.
	patience = 2 * time.Second
	// lasts bounds how long a holder that is stuck keeps the others waiting.
	lasts       = 24 * time.Hour
	longestPoll = 50 * time.Millisecond
)

// Ledger is the part of ledger.Ledger that turns are kept in.
type Ledger interface {
	Swap(ctx context.Context, key string, old, value []byte, keep time.Duration) ([]byte, error)
	Peek(ctx context.Context, id uint64, withJournal bool) (ledger.Entry, error)
}

// Waiters is where a process's executions queue for turns. Only the first waiter for a turn asks the ledger.
type Waiters struct {
	Ledger Ledger

	mu     sync.Mutex
	fronts map[string]chan struct{}
}

func keyOf(workflowID string, claim *pb.Turn) string {
	return fmt.Sprintf("turn %d %s", claim.Kind, workflowID)
}

func (w *Waiters) front(key string) chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fronts == nil {
		w.fronts = map[string]chan struct{}{}
	}
	if w.fronts[key] == nil {
		w.fronts[key] = make(chan struct{}, 1)
	}
	return w.fronts[key]
}

// Take reports whether the claim has the turn. It waits a little for it, unless giveUp is closed.
func (w *Waiters) Take(ctx context.Context, workflowID string, claim *pb.Turn, giveUp <-chan struct{}) (bool, error) {
	key, mine := keyOf(workflowID, claim), pb.Encode(claim)
	// A holder that comes back from a park must not queue behind those who wait for it.
	if holder, err := w.swap(ctx, key, nil, nil); err != nil || bytes.Equal(holder, mine) {
		return err == nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	front := w.front(key)
	if !reach(waiting, front, giveUp) {
		return false, context.Cause(ctx)
	}
	defer func() { <-front }()
	for pause := 500 * time.Microsecond; ; pause = min(pause+pause/2, longestPoll) {
		if taken, err := w.try(ctx, key, mine); taken || err != nil {
			return taken, err
		}
		select {
		case <-time.After(pause):
		case <-giveUp:
			return false, nil
		case <-waiting.Done():
			return false, context.Cause(ctx)
		}
	}
}

// reach reports whether the caller has come to the front of its line. One that is free is always taken.
func reach(ctx context.Context, front chan<- struct{}, giveUp <-chan struct{}) bool {
	select {
	case front <- struct{}{}:
		return true
	default:
	}
	select {
	case front <- struct{}{}:
		return true
	case <-giveUp:
	case <-ctx.Done():
	}
	return false
}

func (w *Waiters) try(ctx context.Context, key string, mine []byte) (bool, error) {
	holder, err := w.swap(ctx, key, nil, nil)
	if err != nil {
		return false, err
	}
	if len(holder) > 0 && w.isClaimed(ctx, holder) {
		return bytes.Equal(holder, mine), nil
	}
	holder, err = w.swap(ctx, key, holder, mine)
	return bytes.Equal(holder, mine), err
}

// isClaimed takes a holder to be there unless the ledger shows that it is not.
func (w *Waiters) isClaimed(ctx context.Context, holder []byte) bool {
	claim := &pb.Turn{}
	if proto.Unmarshal(holder, claim) != nil {
		return false
	}
	entry, err := w.Ledger.Peek(ctx, claim.Execution, false)
	if err != nil {
		return !errors.Is(err, ledger.ErrNotFound)
	}
	head, err := pb.DecodeHead(entry.Head)
	return err != nil || slices.ContainsFunc(head.GetTurns(), func(held *pb.Turn) bool { return proto.Equal(held, claim) })
}

// GiveBack frees the turn, if the claim has it.
func (w *Waiters) GiveBack(ctx context.Context, workflowID string, claim *pb.Turn) error {
	_, err := w.swap(ctx, keyOf(workflowID, claim), pb.Encode(claim), nil)
	return err
}

func (w *Waiters) swap(ctx context.Context, key string, old, value []byte) (stands []byte, err error) {
	err = streams.Persist(ctx, "taking turns", func() error {
		stands, err = w.Ledger.Swap(ctx, key, old, value, lasts)
		return err
	})
	return stands, err
}
