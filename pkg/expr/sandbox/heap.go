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

// heap is one machine's memory: a region at a fixed address, which images
// copy, and an allocator for what spills over, which a restore drops whole.
type heap struct {
	layout
	base, ceiling uintptr
	backing       memory.Allocator
	spill         memory.Allocator
	spilled       bool
	watchdog      watchdog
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
func (h *heap) open() error {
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
		h.spilled = false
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

func (h *heap) inRegion(block uintptr) bool { return block-h.base < regionSize }

func (h *heap) sizeOf(block uintptr) uintptr {
	if h.inRegion(block) {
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
	if block := h.top + headerSize; block+rounded <= h.ceiling {
		*at[uintptr](h.top) = rounded
		h.top = block + rounded
		return block
	}
	h.spilled = true
	block, _ := h.spill.UintptrMalloc(int(size))
	if block != 0 && h.sizeOf(block) >= watchedFrom {
		h.watchdog.watch(block, h.sizeOf(block))
	}
	return block
}

func (h *heap) free(block uintptr) {
	switch size := h.sizeOf(block); {
	case !h.inRegion(block):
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
