package journal

import (
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// What journals in format 1 hold in another way. They are read as they are, and never rewritten.

// UnsharedStatic is static data that an execution changed and, in format 1, kept to itself until its end.
type UnsharedStatic struct {
	// Changed is nil if there is none.
	Read, Changed *item.Object
}

// format1Read is the effect that format 1 stored for a wait, and format1Detached that of a sub-workflow which nobody awaits.
const format1Detached, format1Read = 1, 2

func withOperationKind(op *pb.Operation) *pb.Operation {
	switch {
	case op.Kind != pb.Operation_KIND_UNSPECIFIED || op.State == pb.Operation_STATE_UNSPECIFIED:
	case op.Child != 0 && op.Effect == format1Detached:
		op.Kind = pb.Operation_KIND_DETACHED_CHILD
	case op.Child != 0:
		op.Kind = pb.Operation_KIND_CHILD
	case op.Hash == nil && op.Effect == format1Read:
		op.Kind = pb.Operation_KIND_WAIT
	default:
		op.Kind = pb.Operation_KIND_CALL
	}
	return op
}

func withParkKind(park *pb.Park) *pb.Park {
	switch {
	case park.Kind != pb.Park_KIND_UNSPECIFIED:
	case park.PausedBy != "":
		park.Kind = pb.Park_KIND_PAUSED
	case park.Children != nil:
		park.Kind = pb.Park_KIND_CHILD
	case park.CallNode != "":
		park.Kind = pb.Park_KIND_CALL
	case park.Until == AtOnce:
		park.Kind = pb.Park_KIND_HAND_OVER
	default:
		park.Kind = pb.Park_KIND_TIMER
	}
	return park
}
