package sandbox

import (
	"math"
	"os"
	"unsafe"

	"modernc.org/memory"
)

const (
	// regionSize bounds an image. Pages that are never touched cost nothing.
	regionSize = 8 << 20
	// headroom is how far a run may grow the region before it spills, which bounds an idle machine.
	headroom = 384 << 10

	// largestBlock keeps sums of sizes from overflowing.
	largestBlock = math.MaxInt / 2

	headerSize = 16
	granule    = 64
	// maxReused is the largest block that the region reuses. The engine carves
	// its small objects out of blocks of 4 KiB.
	maxReused = 8 << 10
)

// heap is one machine's memory: a region at a fixed address, which images copy, and what spills over, which
// a restore drops whole. Small blocks spill into slabs while the shelf has any, and the rest into an allocator.
type heap struct {
	layout
	base, ceiling uintptr
	backing       memory.Allocator
	watchdog      watchdog

	spilled bool
	shelf   *Shelf
	slabs   []uintptr
	// slabTop is where the unused part of the last slab begins.
	slabTop, slabEnd uintptr
	spill            memory.Allocator
}

// layout is the part of the region's state that is not in the region.
type layout struct {
	top uintptr
	// reusable heads a list of freed blocks for each size.
	reusable [maxReused/granule + 1]uintptr
}

// at is the one place where an address outside Go's heap becomes a pointer.
func at[T any](address uintptr) *T { return (*T)(unsafe.Add(nil, address)) }

func bytesAt(address uintptr, size int) []byte { return unsafe.Slice(at[byte](address), size) }

// open starts the region on a page of its own, so that the watchdog can revoke all of it.
func (h *heap) open(shelf *Shelf) error {
	shelf.open()
	h.shelf = shelf
	page := uintptr(os.Getpagesize())
	block, err := h.backing.UintptrMalloc(regionSize + int(page))
	h.base = (block + page - 1) &^ (page - 1)
	h.watchdog.watch(h.base, regionSize)
	return err
}

func (h *heap) close() {
	h.dropSpill()
	_ = h.backing.Close()
}

func (h *heap) dropSpill() {
	if h.spilled {
		h.watchdog.forgetAllBut(h.base)
		_ = h.spill.Close()
		h.shelf.takeBack(h.slabs)
		h.spilled, h.slabs, h.slabTop, h.slabEnd = false, h.slabs[:0], 0, 0
	}
}

// clear empties the heap and opens the whole region.
func (h *heap) clear() {
	h.dropSpill()
	h.layout = layout{top: h.base}
	h.ceiling = h.base + regionSize
}

func (h *heap) restore(saved *layout, content []byte) {
	h.dropSpill()
	h.layout = *saved
	h.ceiling = min(h.top+headroom, h.base+regionSize)
	copy(h.content(), content)
}

func (h *heap) content() []byte { return bytesAt(h.base, int(h.top-h.base)) }

// isCarved reports whether a block lies in the region or in a slab, and so has its size before it.
func (h *heap) isCarved(block uintptr) bool { return block-h.base < regionSize || h.shelf.holds(block) }

func (h *heap) sizeOf(block uintptr) uintptr {
	if h.isCarved(block) {
		return *at[uintptr](block - headerSize)
	}
	return uintptr(memory.UintptrUsableSize(block))
}

// allocate returns 0 when the system has no memory left.
func (h *heap) allocate(size uintptr) uintptr {
	if size > largestBlock {
		return 0
	}
	rounded := (size + granule - 1) &^ (granule - 1)
	if rounded <= maxReused {
		if block := h.reusable[rounded/granule]; block != 0 {
			h.reusable[rounded/granule] = *at[uintptr](block)
			return block
		}
	}
	if h.top+headerSize+rounded <= h.ceiling {
		return carve(&h.top, rounded)
	}
	h.spilled = true
	if rounded <= maxReused && (h.slabTop+headerSize+rounded <= h.slabEnd || h.borrowSlab()) {
		return carve(&h.slabTop, rounded)
	}
	block, _ := h.spill.UintptrMalloc(int(size))
	if block != 0 && h.sizeOf(block) >= watchedFrom {
		h.watchdog.watch(block, h.sizeOf(block))
	}
	return block
}

// carve makes a block at a top, and moves that past it.
func carve(top *uintptr, size uintptr) (block uintptr) {
	*at[uintptr](*top) = size
	block = *top + headerSize
	*top = block + size
	return block
}

func (h *heap) borrowSlab() bool {
	slab, ok := h.shelf.lend()
	if ok {
		h.slabs, h.slabTop, h.slabEnd = append(h.slabs, slab), slab, slab+slabSize
	}
	return ok
}

func (h *heap) free(block uintptr) {
	switch size := h.sizeOf(block); {
	case !h.isCarved(block):
		if size >= watchedFrom {
			h.watchdog.forget(block)
		}
		_ = h.spill.UintptrFree(block)
	case block+size == h.top:
		h.top = block - headerSize
	case size <= maxReused:
		*at[uintptr](block) = h.reusable[size/granule]
		h.reusable[size/granule] = block
	}
}
