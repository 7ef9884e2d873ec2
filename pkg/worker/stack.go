package worker

import "runtime"

// usualStack is about how deep a node's call goes.
const usualStack = 12 << 10

// growStack makes a new goroutine's stack grow once, while it is empty. Growing
// it step by step, with every frame to copy and adjust, costs 3% of a small run.
//
//go:noinline
func growStack() {
	var frame [usualStack]byte
	runtime.KeepAlive(&frame)
}
