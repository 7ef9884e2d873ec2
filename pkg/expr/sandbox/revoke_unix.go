//go:build unix

package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// revoke forbids access to the whole pages within a block. The allocator's
// header lies before them, so the block can still be unmapped.
func revoke(block, size uintptr) {
	mask := uintptr(os.Getpagesize() - 1)
	start, end := (block+mask)&^mask, (block+size)&^mask
	_ = unix.Mprotect(bytesAt(start, int(end-start)), unix.PROT_NONE) // if it fails, the built-in runs to its end
}
