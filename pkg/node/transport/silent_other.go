//go:build !unix

package transport

import (
	"errors"
	"os"
	"time"
)

// isSilent reports whether the server has neither closed an idle connection nor sent anything on it.
// A read that does not block cannot be had here, so it waits for a moment.
func (c *conn) isSilent() bool {
	var first [1]byte
	_ = c.socket.SetReadDeadline(time.Now().Add(time.Millisecond)) // the read reports a closed socket
	_, err := c.socket.Read(first[:])
	return errors.Is(err, os.ErrDeadlineExceeded)
}
