package delegate

import (
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	// forgetAfter lets n8n finish writing a record before it is deleted.
	forgetAfter = 5 * time.Second
	// n8n does one thing at a time, so a deletion then waits up to longestYield for a lull between calls.
	longestYield = 5 * time.Second
	// lull is longer than the gap between the calls of two nodes in a row.
	lull = 25 * time.Millisecond
)

// traffic counts a process's calls to helpers.
type traffic struct{ begun, ended atomic.Uint64 }

// Forget implements node.Remote. What it fails to delete, n8n prunes in time.
// The record of a question stays, since the links in its message lead there.
func (c *call) Forget(waybill *node.Waybill) {
	d, id := c.Delegator, waybill.Record
	if id == "" || c.awaits {
		return
	}
	time.AfterFunc(forgetAfter, func() {
		d.awaitLull()
		_ = d.api.DeleteExecution(d.life, id)
	})
}

func (d *Delegator) awaitLull() {
	for range longestYield / lull {
		ended := d.traffic.ended.Load()
		if !streams.Pause(d.life, lull) || d.traffic.begun.Load() == ended {
			return
		}
	}
}
