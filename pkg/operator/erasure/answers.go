package erasure

import (
	"bytes"
	"context"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// answers finds what the ledger remembers of erased executions: what they answered their callers, and what their
// writes were answered. The keys stay, and so does the status, by which a sender knows whether to call again.
type answers struct {
	env    *runner.Environment
	erased map[uint64]bool
}

func (s Stores) forgetAnswers(ctx context.Context, executions []*pb.Summary) error {
	if len(executions) == 0 {
		return nil
	}
	a, earliest := answers{s.Environment, map[uint64]bool{}}, int64(math.MaxInt64)
	for _, summary := range executions {
		if a.erased[summary.Id] = true; summary.Started != 0 {
			earliest = min(earliest, summary.Started)
		}
	}
	var holding []*pb.Receipt
	err := s.Files.EachRemembered(ctx, func(receipt *pb.Receipt) error {
		if a.holdsAny(receipt) {
			holding = append(holding, receipt)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = operator.ForAll(ctx, holding, func(ctx context.Context, receipt *pb.Receipt) error {
		_, err := s.Files.Rewrite(ctx, receipt, pb.Encode(a.without(receipt)))
		return err
	})
	if err != nil || s.Redis == nil || earliest == math.MaxInt64 {
		return err
	}
	return s.Redis.ShredReceipts(ctx, time.Unix(0, earliest), a.holdsAny)
}

func (a answers) holdsAny(receipt *pb.Receipt) bool { return a.without(receipt) != nil }

// without returns a receipt's value with no erased data in it, or nil if it has none.
func (a answers) without(receipt *pb.Receipt) proto.Message {
	switch receipt.Kind {
	case pb.Receipt_KIND_SWAP:
		claim := &pb.Claim{}
		if proto.Unmarshal(receipt.Value, claim) == nil && a.erased[claim.Execution] && claim.Done && claim.SealedResult != nil {
			claim.SealedResult = nil
			return claim
		}
	case pb.Receipt_KIND_RESERVATION:
		admitted := &pb.Admitted{}
		if proto.Unmarshal(receipt.Value, admitted) == nil && a.erased[admitted.Id] && a.replace(&admitted.SealedResponse) {
			return admitted
		}
	case pb.Receipt_KIND_TOMBSTONE:
		if head := (&pb.Head{}); a.erased[receipt.Id] && proto.Unmarshal(receipt.Value, head) == nil && a.blank(head) {
			return head
		}
	}
	return nil
}

// blank reports whether it has changed anything.
func (a answers) blank(head *pb.Head) bool {
	changed := a.replace(&head.SealedFirstAnswer)
	if head.Answer != nil {
		changed = a.replace(&head.Answer.SealedResponse) || changed
	}
	if head.Summary.GetErrorMessage() != "" { // an earlier release kept it
		head.Summary, changed = head.Summary.Blank(), true
	}
	return changed
}

// replace reports whether there was a response to replace.
func (a answers) replace(sealed *[]byte) bool {
	if *sealed == nil {
		return false
	}
	given, _ := a.env.OpenResponse(*sealed) // one that cannot be opened cannot be given either
	notice := node.Message(given.Status, "This call has been handled, and its answer has since been erased.")
	if bytes.Equal(given.Body, notice.Body) {
		return false
	}
	*sealed = a.env.SealResponse(notice)
	return true
}
