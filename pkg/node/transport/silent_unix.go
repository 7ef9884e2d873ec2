//go:build unix

package transport

import (
	"errors"
	"syscall"
)

// isSilent reports whether the server has neither closed an idle connection nor sent anything on it. It does not block.
func (c *conn) isSilent() (silent bool) {
	raw, err := c.socket.Conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Control(func(fd uintptr) {
		var first [1]byte
		_, err := syscall.Read(int(fd), first[:])
		silent = errors.Is(err, syscall.EAGAIN)
	})
	return silent && err == nil
}
