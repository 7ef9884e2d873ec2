//go:build linux || darwin

package server

import "syscall"

// freeSpace returns how many bytes an ordinary user can still write in a folder.
func freeSpace(dir string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}
