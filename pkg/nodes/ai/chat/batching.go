package chat

import (
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Batching is how many items a node has under way, and the pause between them.
type Batching struct {
	// Path is that of the group of parameters.
	Path string
	// Size is the default.
	Size int
	// Since is the first version that has batches. Earlier ones take their items one by one.
	Since float64
}

// Parameters describes the group.
func (b Batching) Parameters() []node.Parameter {
	return []node.Parameter{
		{Path: b.Path + ".batchSize", Doc: "How many items are under way at once.", Default: item.Number(b.Size), Since: b.Since},
		{Path: b.Path + ".delayBetweenBatches", Doc: "The pause between batches, in milliseconds.", Default: item.Number(0), Since: b.Since},
	}
}

// Program calls a function for each item, in batches.
func (b Batching) Program(config *node.Config, each func(*node.Context) error) node.Program {
	if config.Node.Version < b.Since {
		return node.Program{Each: each}
	}
	size, err := strconv.Atoi(config.Literal(b.Path + ".batchSize"))
	if err != nil { // an expression has no value yet, and one at a time is always safe
		size = 1
	}
	size = max(size, 1)
	paced := func(c *node.Context) error {
		if err := b.pause(c, size); err != nil {
			return err
		}
		return each(c)
	}
	return node.Program{Each: paced, Parallel: size > 1, Width: size}
}

// pause holds an item back. Items that go side by side have no batch before them to wait for, so their batches begin a pause apart.
func (b Batching) pause(c *node.Context, size int) (err error) {
	delay, batch := time.Duration(c.Int(b.Path+".delayBetweenBatches"))*time.Millisecond, c.Index/size
	switch {
	case delay <= 0 || batch == 0:
	case size == 1:
		_, err = c.Host.Wait(node.Wait{Until: time.Now().Add(delay)})
	default:
		_, err = c.Host.Wait(node.Wait{Until: c.Started.Add(time.Duration(batch) * delay)})
	}
	return err
}
