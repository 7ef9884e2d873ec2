package custom

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
)

// Refused is for a call that did nothing and that no further try can help, such
// as a declined card. Dead letters are grouped by the code. A replay gets a new key.
func Refused(code string, cause error) error {
	return &fault.Error{Code: fault.Code(code), Message: cause.Error(), Delivery: fault.Refused, Permanent: true}
}

// Unavailable is for a call that did nothing and may work later. If the node
// retries, its next try comes no sooner than after that time, which may be 0.
func Unavailable(after time.Duration, cause error) error {
	// Retry policies take a failure that names a delay for a transient one.
	return &fault.Error{Code: "unavailable", Message: cause.Error(), Delivery: fault.Unsent, RetryAfter: max(after, time.Millisecond)}
}

func panicked(nodeType string, cause any) error {
	slog.Error("a custom node panicked", "type", nodeType, "stack", string(debug.Stack()))
	return &fault.Error{Code: fault.Internal, Message: fmt.Sprintf("%s panicked: %v", nodeType, cause), Delivery: fault.InDoubt, Permanent: true}
}
