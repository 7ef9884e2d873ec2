//go:build !unix

package sandbox

// revoke does nothing here, so a built-in that neither polls nor allocates runs to its end.
func revoke(_, _ uintptr) {}
