package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/belay-engine/belay/pkg/pb"
)

// The modes of an execution, as n8n names them.
const (
	ModeWebhook = "webhook"
	ModeTrigger = "trigger"
	ModeManual  = "manual"
	ModeError   = "error"
	ModeChild   = "integrated"
	ModeRetry   = "retry"
)

// The queues that every worker knows.
const (
	DefaultQueue = "default"
	ErrorQueue   = "errors"
)

// FormatID writes an execution's id as users see it.
func FormatID(id uint64) string { return strconv.FormatUint(id, 10) }

// ParseID reverses FormatID.
func ParseID(text string) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("an execution's id is a number, not %q", text)
	}
	return id, nil
}

// derive gives the id of an execution that several processes may try to start.
// They all name the same one, so it runs once. Counted ids never get this large.
func derive(cause string) uint64 {
	sum := sha256.Sum256([]byte(cause))
	return binary.BigEndian.Uint64(sum[:])>>2 | 1<<62
}

// HandlerID is the id of the error workflow's execution for one that failed at a time.
// The time counts because a ledger that is lost can take an end with it that was already reported.
func HandlerID(failed uint64, at int64) uint64 {
	return derive(fmt.Sprintf("handler %d %d", failed, at))
}

// ReplayID is the id of a chain's replay of that number; number 0 is the origin itself.
func ReplayID(origin uint64, number uint32) uint64 {
	if number == 0 {
		return origin
	}
	return derive(fmt.Sprintf("replay %d %d", origin, number))
}

// ChildID is the id of the sub-workflow that one try of an operation starts.
func ChildID(key string, parent uint64, try uint32) uint64 {
	return derive(fmt.Sprintf("child %s %d %d", key, parent, try))
}

// TickID is the id of the execution for one tick of a schedule.
func TickID(workflowID, node string, tickMillis int64) uint64 {
	return derive(fmt.Sprintf("tick %q %q %d", workflowID, node, tickMillis))
}

// EventID is the id of the execution for a message on EVENTS. The time tells it
// from a message that had the same number before the stream was made anew.
func EventID(sequence uint64, stored int64) uint64 {
	return derive(fmt.Sprintf("event %d %d", sequence, stored))
}

// Slot is an operation's place: a node's run, an item of it, and a call for that item.
type Slot struct {
	Node            string
	Run, Item, Call uint32
}

// SlotOf decodes a slot.
func SlotOf(s *pb.Slot) Slot { return Slot{s.GetNode(), s.GetRun(), s.GetItem(), s.GetCall()} }

// Encode encodes a slot.
func (s Slot) Encode() *pb.Slot {
	return &pb.Slot{Node: s.Node, Run: s.Run, Item: s.Item, Call: s.Call}
}

// KeyOf is the idempotency key of an operation of the replay chain with that root.
func KeyOf(root string, op *pb.Operation) string {
	if op.BusinessKey != "" {
		return op.BusinessKey
	}
	return Key(root, SlotOf(op.Slot), op.Generation)
}

// Key is the idempotency key of the operation in a slot. It has the form of a
// UUID, which some APIs insist on. Stored journals depend on this derivation.
func Key(root string, slot Slot, generation uint32) string {
	text := append(append(append(make([]byte, 0, 128), root...), 0), slot.Node...)
	for _, n := range [...]uint32{slot.Run, slot.Item, slot.Call, generation} {
		text = binary.BigEndian.AppendUint32(text, n)
	}
	sum := sha256.Sum256(text)
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	digits := hex.EncodeToString(sum[:16])
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}
