// Package sandbox runs QuickJS in a heap that can be saved and put back.
//
// Everything that a script can reach or change lives in the machine's own
// heap. Restoring an Image is therefore one copy of a few hundred kilobytes,
// and leaves nothing of what ran before, with no need to freeze a built-in.
//
// The same fact makes limits absolute. A broken limit unwinds the Go stack
// straight through the engine, past every catch and finally, and the machine
// is then only fit to be closed.
//
// It calls the engine's C interface, modernc.org/libquickjs, because the
// modernc.org/quickjs wrapper gives no say over the allocator.
//
// # Shortcuts
//
// The engine is C translated to Go, and pays for that on each call and each
// character. So the built-ins that scripts lean on have shortcuts: Go that does
// their usual cases on the engine's own objects (layout.go). The same goes for
// callbacks that only read and compare (evaluate.go). A shortcut changes nothing
// that a script can see, and at anything unusual it gives the whole call back to
// the engine. Each must have a trial in testdata/trials.js, which compares the two.
//
// # The kernel
//
// Boot runs a program that evaluates to a function. That function is given
// native(name), which returns the Go function of that name, and expand(handle).
// Two names are the machine's own: "sorted" (sort.go) and "localeCompare".
// It returns the kernel: an object whose methods Call invokes, among them:
//
//	error(value)                        makes the exception for a Throw
//	describe(exception)                 turns an uncaught exception into data
//	defer(object, key, handle)          defines a field that is expand(handle) once read
//	rejection(promise, reason, handled) hears of a rejection that lacks a handler, or has gained one
//	localeCompare(text, ...args)        compares where Machine.Collate does not apply
package sandbox
