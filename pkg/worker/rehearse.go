package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
)

// rehearse runs users' scripts for an operator, here where their memory and time are bounded like any other's.
func (j *job) rehearse(ctx context.Context, rehearsal *pb.Rehearsal) error {
	ctx, cancel := context.WithDeadline(ctx, time.Unix(0, rehearsal.Until))
	defer cancel()
	var changed *pb.Slots
	err := cmp.Or(ctx.Err(), capacity.Reserve(ctx, journal.LoadedSize(rehearsal.Journal)))
	if err == nil {
		changed, err = j.Environment.Rehearse(ctx, rehearsal.Journal)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil // nobody waits any more
	}
	if err == nil {
		caller := rehearsal.Caller
		j.Outlet.SendAnswer(caller.Inbox, &pb.Answer{Call: caller.Call, SealedResponse: j.Environment.Keyring.SealMessage(changed)})
	}
	return err
}
