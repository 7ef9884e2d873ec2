package sandbox

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	lib "modernc.org/libquickjs"
)

// ledger drives the engine's allocator, and knows what each live block must hold.
type ledger struct {
	*testing.T
	machine *Machine
	state   uintptr
	random  *rand.ChaCha8
	live    map[uintptr][]byte
}

// keep checks a new block against all the others, and fills every byte that the engine is told it may use.
func (l *ledger) keep(block uintptr, asked int) {
	size := uintptr(l.machine.usableSize(nil, block))
	if block%16 != 0 || size < uintptr(asked) {
		l.Fatalf("asked for %d bytes, and got %d at %#x", asked, size, block)
	}
	for other, content := range l.live {
		if block < other+uintptr(len(content)) && other < block+size {
			l.Fatalf("the block at %#x overlaps the one at %#x", block, other)
		}
	}
	l.live[block] = make([]byte, size)
	_, _ = l.random.Read(l.live[block])
	copy(bytesAt(block, int(size)), l.live[block])
}

func (l *ledger) audit() {
	total := 0
	for block, content := range l.live {
		if total += len(content); !bytes.Equal(bytesAt(block, int(l.machine.usableSize(nil, block))), content) {
			l.Fatalf("the block at %#x has changed", block)
		}
	}
	if counted := at[lib.TJSMallocState](l.state).Fmalloc_size; int(counted) != total {
		l.Fatalf("the engine is told of %d bytes, and has %d", counted, total)
	}
}

// step allocates, frees or resizes. Sizes gather at the edges between the allocator's cases.
func (l *ledger) step(pick *rand.Rand, largest int) {
	edges := []int{1, 1, granule, granule, 4 << 10, maxReused, pick.IntN(2 * maxReused), watchedFrom, headroom}
	size := min(max(edges[pick.IntN(len(edges))]+pick.IntN(2*headerSize+3)-headerSize-1, 1), largest)
	blocks := slices.Sorted(maps.Keys(l.live))
	if len(blocks) == 0 || pick.IntN(100) < 60-len(blocks)/2 {
		l.keep(l.machine.malloc(nil, l.state, lib.Tsize_t(size)), size)
		return
	}
	block := blocks[pick.IntN(len(blocks))]
	content := l.live[block]
	delete(l.live, block)
	if pick.IntN(2) == 0 {
		l.machine.release(nil, l.state, block)
		return
	}
	moved, kept := l.machine.realloc(nil, l.state, block, lib.Tsize_t(size)), min(size, len(content))
	if !bytes.Equal(bytesAt(moved, kept), content[:kept]) {
		l.Fatalf("a block lost its content in going from %d to %d bytes", len(content), size)
	}
	l.keep(moved, size)
}

func TestAllocatorKeepsBlocksApartAndWhole(t *testing.T) {
	for seed := range byte(8) {
		shelf := new(Shelf)
		m, err := New(shelf, nil)
		if err != nil {
			t.Fatal(err)
		}
		shelf.spare = shelf.spare[:seed%3]
		l := &ledger{T: t, machine: m, random: rand.NewChaCha8([32]byte{seed}), live: map[uintptr][]byte{}}
		pick, heap := rand.New(l.random), &m.heap
		heap.clear()
		l.state = heap.allocate(granule) // as in the engine, the counts are part of the image
		clear(bytesAt(l.state, granule))
		for range 100 {
			l.step(pick, 2*maxReused)
		}
		layout, image, saved := heap.layout, slices.Clone(heap.content()), l.live
		for range 4 {
			heap.restore(&layout, image)
			l.live = maps.Clone(saved)
			for step := range 200 {
				if step%20 == 0 {
					l.audit()
				}
				l.step(pick, math.MaxInt)
			}
			l.audit()
			if !heap.spilled || heap.top > heap.ceiling {
				t.Fatalf("seed %d: spilled is %v, with the top at %#x and the ceiling at %#x", seed, heap.spilled, heap.top, heap.ceiling)
			}
		}
		for _, size := range []uintptr{^uintptr(0), ^uintptr(0) - granule, math.MaxInt} {
			if block := heap.allocate(size); block != 0 {
				t.Fatalf("got a block of %d bytes", size)
			}
		}
		m.Close()
	}
}

func TestMachinesShareTheShelfAndGiveItBack(t *testing.T) {
	const size = 4 << 10
	var shelf Shelf
	var machines [2]*Machine
	for i := range machines {
		m, err := New(&shelf, nil)
		if err != nil {
			t.Fatal(err)
		}
		m.heap.clear()
		m.heap.ceiling, machines[i] = m.heap.top, m
	}
	var blocks []uintptr
	for i := range shelfSize/size + 100 {
		blocks = append(blocks, machines[i%2].heap.allocate(size))
	}
	if first, last := blocks[0], blocks[len(blocks)-1]; !shelf.holds(first) || shelf.holds(last) || last == 0 {
		t.Fatalf("the first block is at %#x and the last at %#x, with the shelf at %#x", first, last, shelf.base)
	}
	slices.Sort(blocks)
	for i, block := range blocks[1:] {
		if blocks[i]+size > block {
			t.Fatalf("the blocks at %#x and %#x overlap", blocks[i], block)
		}
	}
	machines[0].Shed()
	machines[0].Close()
	machines[1].Close()
	if len(shelf.spare) != shelfSize/slabSize {
		t.Fatalf("the shelf has %d slabs of %d", len(shelf.spare), shelfSize/slabSize)
	}
}
