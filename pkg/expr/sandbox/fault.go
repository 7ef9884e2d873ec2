package sandbox

import (
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
)

// exitCorrupt is the status of a process that has ended itself after a memory fault.
const exitCorrupt = 70

// exitIfCorrupt ends the process if a panic is a memory fault that the watchdog did not arrange.
// The engine is translated C, so by then it may have read or written anywhere, other executions'
// data included. Nothing is flushed, since nothing can be trusted; other workers take the leases over.
// It must be called from the deferred function that recovered the panic.
func (m *Machine) exitIfCorrupt(thrown any) {
	failure, ok := thrown.(runtime.Error)
	if !ok {
		return
	}
	if wild, hasAddress := failure.(interface{ Addr() uintptr }); hasAddress {
		if m.heap.watchdog.revoked(wild.Addr()) {
			return
		}
	} else if !strings.Contains(failure.Error(), "invalid memory address") || !panickedInEngine() {
		return // a fault in Go's own code harms no memory
	}
	slog.Error("the JavaScript engine touched memory that is not its own; exiting", "error", fmt.Sprint(thrown), "stack", string(debug.Stack()))
	os.Exit(exitCorrupt)
}

// panickedInEngine reports whether the panic that is under way began in translated C.
func panickedInEngine() bool {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for belowPanic, more := false, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if belowPanic && !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "modernc.org/")
		}
		belowPanic = belowPanic || frame.Function == "runtime.gopanic"
	}
	return false
}
