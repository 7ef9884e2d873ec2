package sandbox

import (
	"sync"

	"modernc.org/memory"
)

const (
	slabSize = 256 << 10
	// shelfSize bounds the memory that a process keeps for its next scripts.
	shelfSize = 32 << 20
)

// Shelf lends slabs of memory to the machines that outgrow their region. Fresh pages from the
// system would each cost a fault, in every script. The zero value is ready, and is never closed.
type Shelf struct {
	once    sync.Once
	backing memory.Allocator
	base    uintptr

	mu sync.Mutex
	// spare has the slab that was used last at its end, so that slabs which nobody needs stay untouched.
	spare []uintptr
}

func (s *Shelf) open() {
	s.once.Do(func() {
		s.base, _ = s.backing.UintptrMalloc(shelfSize) // without it the shelf is empty
		for end := s.base + shelfSize; s.base != 0 && end > s.base; end -= slabSize {
			s.spare = append(s.spare, end-slabSize)
		}
	})
}

func (s *Shelf) holds(block uintptr) bool { return s.base != 0 && block-s.base < shelfSize }

func (s *Shelf) lend() (slab uintptr, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.spare) - 1
	if last < 0 {
		return 0, false
	}
	slab, s.spare = s.spare[last], s.spare[:last]
	return slab, true
}

func (s *Shelf) takeBack(slabs []uintptr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spare = append(s.spare, slabs...)
}
