// Package engine decides what an execution does next: which node runs, where
// failed items go, whether an operation is sent, and how a replay begins.
//
// It is a pure function of the workflow and the journal. It has no I/O, clock
// or randomness, so every worker that loads a journal reaches the same decisions.
package engine
