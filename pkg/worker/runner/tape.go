package runner

import (
	"math/rand/v2"
	"time"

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
	chance   *rand.ChaCha8
}

func (t *tape) now() time.Time {
	now := time.Now().UnixMilli()
	if t.at < min(len(t.playback.GetClock()), len(t.playback.GetReads())) {
		now = t.playback.Clock[t.at]
		t.reads++
		if t.reads >= t.playback.Reads[t.at] {
			t.at, t.reads = t.at+1, 0
		}
	}
	if last := len(t.record.Clock) - 1; last >= 0 && t.record.Clock[last] == now {
		t.record.Reads[last]++
	} else {
		t.record.Clock, t.record.Reads = append(t.record.Clock, now), append(t.record.Reads, 1)
	}
	return time.UnixMilli(now)
}

func (t *tape) random(fresh func() [32]byte) uint64 {
	if t.chance == nil {
		var seed [32]byte
		if copy(seed[:], t.playback.GetSeed()) == 0 {
			seed = fresh()
		}
		t.record.Seed, t.chance = seed[:], rand.NewChaCha8(seed)
	}
	return t.chance.Uint64()
}
