// Package engine makes every decision about an execution.
//
// It is a pure function of the workflow, the journal and the time that it is
// told. It has no I/O, so every worker that loads a journal reaches the same decisions.
//
//   - What runs next: agenda.go and order.go, with work.go for one node's items and route.go for where they go.
//   - Whether an item is tried, and tried again: retry.go.
//   - Whether an operation is sent: operation.go, by what past.go says that earlier tries have fixed.
//   - Whether to wait or to park: park.go, wait.go and deadline.go.
//   - What a replay keeps: replay.go, carryover.go and final.go.
//   - What a failure undoes: unwind.go, with undo_input.go and undo_try.go for one write.
//   - What an end brings: end.go for the error workflow, letter.go for the dead letter, child.go for a parent.
package engine
