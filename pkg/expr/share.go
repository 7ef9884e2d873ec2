package expr

import (
	"context"

	"github.com/belay-engine/belay/pkg/model/capacity"
)

const (
	// realmBytes is what a realm costs with nothing in it. Only a script's is
	// counted: it may wait for a call, and an expression's soon goes back to the pool.
	realmBytes = 1 << 20
	// loanStep is how much a heap borrows at a time, and smallHeap how far it may grow without.
	loanStep  = 1 << 20
	smallHeap = 256 << 10
)

// share is what a realm has of its process's memory and processors. It implements sandbox.Share.
type share struct {
	ctx  context.Context
	turn *capacity.Turn
	// loan lasts as long as the data in the heap, which may be longer than the turn.
	loan capacity.Loan
	base int
}

// beginTurn comes before a realm is taken, so that scripts which wait have none.
func beginTurn(ctx context.Context) (*capacity.Turn, error) {
	turn := capacity.AccountOf(ctx).NewTurn()
	return turn, turn.Begin(ctx)
}

func (s *share) enter(ctx context.Context, turn *capacity.Turn) {
	if loan := capacity.Borrow(ctx); !s.loan.HasAccountOf(loan) {
		s.loan.Shrink(0)
		s.loan = loan
	}
	s.ctx, s.turn = ctx, turn
}

// stepAside gives the processor up before a call that waits. The machine asks for it again afterwards.
func (s *share) stepAside() { s.turn.End() }

func (s *share) loanFor(bytes int) int {
	if bytes < smallHeap {
		return s.base
	}
	return s.base + (bytes/loanStep+1)*loanStep
}

func (s *share) Allows(bytes int) bool { return !s.turn.IsOver() && s.loan.TryCover(s.loanFor(bytes)) }

func (s *share) Await(bytes int) error {
	s.turn.End()
	if err := s.loan.Cover(s.ctx, s.loanFor(bytes)); err != nil {
		return err
	}
	return s.turn.Begin(s.ctx)
}
