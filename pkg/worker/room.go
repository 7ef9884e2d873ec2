package worker

import (
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

// Only an end frees the ledger's memory. So when it is full, executions that have not begun wait in
// their queue, and those under way go on past the limit, with the sub-workflows that they await.
// If these overflow it and it stays so, the ones that would grow it further fail, and become dead letters.

const (
	// largeJournal is the size from which an execution counts as a cause of an overflow.
	largeJournal = 64 << 10
	// longestWaitForRoom keeps a long queue from being read again every second.
	longestWaitForRoom = 10 * time.Second
)

func (w *Worker) room() ledger.Room {
	if w.Room == nil {
		return ledger.Ample
	}
	return w.Room()
}

func isAwaited(state *journal.State) bool { return state.Start.Parent.GetSlot() != nil }

func jamFailure() *fault.Error {
	return fault.Fatal(fault.Limit, "open executions have filled Redis far past its limit (maxmemory)")
}

// waitsForRoom reports whether the task may not start its execution now.
func (j *job) waitsForRoom() bool {
	room := j.room()
	if j.task.Journal == nil || room < ledger.Full {
		return false
	}
	state, err := journal.Load(j.task.Journal, nil)
	return err == nil && (!isAwaited(state) || room == ledger.Overflowing)
}

// startCanWait reports whether the next write is an execution's first, and may be refused.
// A sub-workflow that is refused fails when its task comes again, if the ledger is jammed.
func (l *lease) startCanWait() bool {
	return l.parts == 0 && (!isAwaited(l.runner.State) || l.worker.room() >= ledger.Overflowing)
}

func (l *lease) endIfJammed() {
	if l.journalBytes.Load() >= largeJournal && l.worker.room() == ledger.Jammed {
		l.interrupt(jamFailure())
	}
}
