package journal

import (
	"cmp"

	"github.com/belay-engine/belay/pkg/pb"
)

// Tries is how an item of a node's run has fared.
type Tries struct {
	// Failed counts the failed tries, of which Forgiven came before a replay.
	Failed, Forgiven uint32
	// Since is when the first try that is not forgiven began.
	Since int64
	// Last is the latest failed try that is not forgiven.
	Last *pb.Attempt
	// Recovered is true once a later try has succeeded.
	Recovered bool
}

func (s *State) addTry(try *pb.Attempt) {
	s.Bytes += recordOverhead + len(try.Error.GetDetail())
	s.EndedTries = append(s.EndedTries, try)
	if s.tries == nil {
		s.tries = map[Slot]Tries{}
	}
	slot := SlotOf(try.Slot)
	tries := s.tries[slot].Under(try.CallerTry)
	if tries.Recovered = try.Error == nil; !tries.Recovered {
		tries.Failed, tries.Last, tries.Since = try.Try, try, cmp.Or(tries.Since, try.Started)
	}
	s.tries[slot] = tries
}

// Tries returns how the item in a slot has fared; the slot's call is 0.
func (s *State) Tries(slot Slot) Tries { return s.tries[slot] }

func (t Tries) forgiven() Tries { return Tries{Failed: t.Failed, Forgiven: t.Failed} }

// Under returns a sub-node's tries as they count in one try of its caller, each of which gives it all its tries again.
func (t Tries) Under(callerTry uint32) Tries {
	if t.Last != nil && t.Last.CallerTry != callerTry {
		return t.forgiven()
	}
	return t
}
