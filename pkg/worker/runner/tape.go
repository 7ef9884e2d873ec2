package runner

import (
	cryptorand "crypto/rand"
	"math/rand/v2"
	"time"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// tape is the time and chance that a node reads on its way to one operation. It
// is journaled with the intent, and played back when the node runs again, so
// that the node builds the same request.
type tape struct {
	// record is nil until the node reads something.
	record *pb.Tape
	// playback is what the journal holds; at and reads say how far it has been played.
	playback *pb.Tape
	at       int
	reads    uint32
	random   *rand.ChaCha8
}

func (t *try) loadTape() *tape {
	if t.tape.record != nil {
		return &t.tape
	}
	t.tape.record = &pb.Tape{}
	if t.step != nil {
		// A read that failed is no commitment: its next try gets the present time.
		op := t.recorded()
		if failedRead := op.GetState() == pb.Operation_STATE_FAILED && node.Effect(op.Effect) == node.Read; !failedRead || op.Try == t.number {
			t.tape.playback = op.GetTape()
		}
	}
	return &t.tape
}

func (t *try) Now() time.Time {
	tape := t.loadTape()
	now := time.Now().UnixMilli()
	if tape.at < min(len(tape.playback.GetClock()), len(tape.playback.GetReads())) {
		now = tape.playback.Clock[tape.at]
		if tape.reads++; tape.reads >= tape.playback.Reads[tape.at] {
			tape.at, tape.reads = tape.at+1, 0
		}
	}
	if last := len(tape.record.Clock) - 1; last >= 0 && tape.record.Clock[last] == now {
		tape.record.Reads[last]++
	} else {
		tape.record.Clock, tape.record.Reads = append(tape.record.Clock, now), append(tape.record.Reads, 1)
	}
	return time.UnixMilli(now)
}

func (t *try) Random() uint64 {
	tape := t.loadTape()
	if tape.random == nil {
		var seed [32]byte
		if copy(seed[:], tape.playback.GetSeed()) == 0 {
			_, _ = cryptorand.Read(seed[:]) // never fails
		}
		tape.record.Seed, tape.random = seed[:], rand.NewChaCha8(seed)
	}
	return tape.random.Uint64()
}
