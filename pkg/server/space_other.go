//go:build !linux && !darwin

package server

import "math"

// freeSpace is not measured here, so a full disk shows only when a write fails.
func freeSpace(string) (int64, error) { return math.MaxInt64, nil }
