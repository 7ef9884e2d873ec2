package deadletter

import (
	"context"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// Erase discards the letter of a chain whose executions have all ended, given the latest.
// If that one's end is still on its way to the letter, it then finds it closed.
func (l Letters) Erase(ctx context.Context, latest *pb.Summary) error {
	for {
		letter, err := l.Read(ctx, latest.Origin, false)
		if err != nil {
			return err
		}
		closed := latest.Blank()
		closed.LetterState = pb.LetterState_LETTER_STATE_DISCARDED
		switch stands := letter.GetSummary(); {
		case stands == nil && !MayHaveOne(latest):
			return nil
		case letter.Closed && stands.Replay >= latest.Replay && stands.ErrorMessage == "": // an earlier release kept the message
			return nil
		}
		if err := l.put(ctx, letter, &pb.Record{Summary: closed}); !streams.IsConflict(err) {
			return err
		}
	}
}

// MayHaveOne reports whether an ended execution's data can be, or have been, in a dead letter.
func MayHaveOne(ended *pb.Summary) bool { return engine.NeedsDeadLetter(ended) || ended.Replay > 0 }
