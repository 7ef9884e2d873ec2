// Package order lets executions start in the order in which they were accepted, so many at a time.
//
// The stream LINES is the only record. An execution joins it with the write that accepts it, and leaves it after
// its end. It may run while it is among the first few of each of its lines. Executions join only at the back, so
// one that has come to the front stays there, and a scheduler that is behind can only let too few in. Nothing is
// locked, and nothing is in the ledger for Redis to lose.
//
// Every scheduler follows LINES and keeps the lines in memory. One at a time is the usher, which enqueues the first
// task of each execution that comes to the front. That choice only saves work: two ushers would enqueue the same tasks.
//
// An execution whose dead letter holds its place stays in line, and a replay that joins while the hold is on runs
// in that place. So that no other is let in beside the replay, a hold ends in two steps: it is lifted, after which no
// replay takes the place, and the execution leaves once every replay that did take it has left.
package order
