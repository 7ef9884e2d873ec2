package worker

import (
	"context"
	"sync/atomic"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// A ledger does one thing at a time, and all of a worker's writes share a line.
// So a large journal goes in and out in pieces, between which others' leases are renewed.
const (
	pieceBytes = 2 << 20
	// Pieces from pacedFrom bytes count towards mostInTransit, which one worker has on their way at once.
	pacedFrom     = 128 << 10
	mostInTransit = 2 * pieceBytes
	// firstPage is how much of a journal comes with the lease, before room has been taken for it.
	firstPage = 128 << 10
	// pageCopies counts a page as it comes and in the whole.
	pageCopies = 2
)

// inTransit waits until so many bytes may go to or from the ledger, and returns the function that says they have.
func (w *Worker) inTransit(ctx context.Context, bytes int) (done func(), err error) {
	if bytes <= pacedFrom {
		return func() {}, nil
	}
	weight := int64(min(bytes, mostInTransit))
	return func() { w.transit.Release(weight) }, w.transit.Acquire(ctx, weight)
}

// commitInPieces commits a write of any size, all or nothing, and counts its parts.
func (l *lease) commitInPieces(write ledger.Write, rest pb.Pieces) error {
	for write.Part, rest = rest.Cut(pieceBytes); len(rest) > 0; write.Part, rest = rest.Cut(pieceBytes) {
		piece := ledger.Write{
			Part: write.Part, Unfinished: true, Known: write.Known, Lease: leaseTime, Creation: write.Creation, CanWait: write.CanWait,
		}
		if err := l.commit(piece); err != nil {
			return err
		}
		write.Known++
		write.Creation, write.CanWait, l.creation = nil, false, nil
	}
	if err := l.commit(write); err != nil {
		return err
	}
	if len(write.Part) > 0 {
		l.parts, l.lastPart = write.Known+1, write.Part
	}
	return nil
}

// acquireInPages is request for a journal of any size. It waits for room for each page, and for what the journal will become.
func (j *job) acquireInPages(ctx context.Context, l *lease, claim ledger.Claim) (ledger.Entry, error) {
	claim.MostBytes = firstPage
	entry, err := j.request(ctx, claim)
	if err != nil || entry.NextBytes == 0 && len(entry.Journal) < cheapJournal {
		return entry, err
	}
	l.renewer.start(l, entry.Parts)
	pages, parts := pb.Pieces{entry.Journal}, entry.Parts
	for entry.NextBytes > 0 {
		claim.Known, claim.MostBytes = entry.PartsRead, max(entry.NextBytes, min(4*claim.MostBytes, pieceBytes))
		if entry, err = j.requestPage(ctx, claim); err != nil {
			return entry, err
		}
		if entry.Parts != parts {
			return entry, runner.ErrLeaseLost
		}
		pages = append(pages, entry.Journal)
	}
	entry.Journal = pages.Join()
	return entry, capacity.Reserve(ctx, journal.LoadedSize(entry.Journal))
}

func (j *job) requestPage(ctx context.Context, claim ledger.Claim) (ledger.Entry, error) {
	if err := capacity.Reserve(ctx, pageCopies*claim.MostBytes); err != nil {
		return ledger.Entry{}, err
	}
	done, err := j.inTransit(ctx, claim.MostBytes)
	if err != nil {
		return ledger.Entry{}, err
	}
	defer done()
	return j.request(ctx, claim)
}

// renewer renews a lease while its journal waits for room or is loaded, when there is no runner to do so.
type renewer struct{ end atomic.Pointer[func()] }

func (k *renewer) start(l *lease, parts int) {
	k.stop()
	keeping, cancel := context.WithCancel(l.ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for streams.Pause(keeping, renewAfter) {
			// A lease that is lost shows at the next page or write.
			_, _ = l.worker.Ledger.Commit(l.ctx, ledger.Write{ID: l.id, Token: l.token, Known: parts, Lease: leaseTime})
		}
	}()
	k.end.Store(new(func() {
		cancel()
		<-ended
	}))
}

// stop waits for a renewal under way, which could otherwise take the lease back after its release.
func (k *renewer) stop() {
	if end := k.end.Swap(nil); end != nil {
		(*end)()
	}
}
