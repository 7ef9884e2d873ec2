package journal

import (
	"bytes"
	"math"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// What a run, an item and a reference to a parent cost, in memory and in the journal together.
const (
	RunOverhead  = 1024
	itemOverhead = 256
	refOverhead  = 24
	// copies counts data as it is held, as it is journaled and as it is sent.
	copies = 2
)

func (r *Runs) footprint(run *Run) int {
	size := RunOverhead
	for _, items := range run.Outputs {
		for _, it := range items {
			size += r.ItemFootprint(it, math.MaxInt32)
		}
	}
	return size
}

// ItemFootprint estimates the bytes of memory that an item adds to an
// execution. It stops soon after it passes limit.
func (r *Runs) ItemFootprint(it item.Item, limit int) int {
	size, parent := itemOverhead+refOverhead*len(it.From), r.parent(it)
	if !sharesJSON(it, parent) {
		size += copies * item.Footprint(it.JSON, limit/copies)
	}
	for _, file := range it.Files {
		if !sharesData(file, parent) {
			size += len(file.Data) + min(len(file.Data), pb.SharedFrom) // the journal shares a large file's bytes
		}
	}
	return size
}

// LoadedSize estimates the memory that Load takes for an encoded journal. Its JSON's punctuation tells how many values that has.
func LoadedSize(encoded []byte) int {
	const bytesPerValue, worthCounting = 48, 2 << 10
	values := 0
	if len(encoded) >= worthCounting {
		values = bytes.Count(encoded, []byte(",")) + bytes.Count(encoded, []byte("{")) + bytes.Count(encoded, []byte("["))
	}
	return copies*len(encoded) + bytesPerValue*values
}
