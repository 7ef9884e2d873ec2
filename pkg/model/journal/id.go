package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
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

// ErrorWorkflowID is the id of the error workflow's execution for one that failed at a time.
// The time counts because a ledger that is lost can take an end with it that was already reported.
func ErrorWorkflowID(failed uint64, at int64) uint64 {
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
