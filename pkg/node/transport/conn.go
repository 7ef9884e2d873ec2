package transport

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// longestHead bounds a response's status line and headers, with those of the interim responses before it.
const longestHead = 1 << 20

var errLongHead = fmt.Errorf("the response's headers are longer than the limit of %d bytes", longestHead)

// conn is a connection to a server, which one exchange at a time uses.
type conn struct {
	to destination
	// stream carries HTTP. It is the socket, or TLS on top of it.
	stream net.Conn
	socket *socket
	reader *bufio.Reader
	// spare saves isDrained an allocation.
	spare [1]byte
	// forwarder is set if a proxy reads the requests, and passes them on.
	forwarder *forwarder
	// idleSince is when the connection was last given back, and idleFor how long it then lay unused.
	idleSince time.Time
	idleFor   time.Duration

	// headRead counts what has come of the response until its body begins.
	headRead int
	// patience is zero until then, and afterwards bounds each read.
	patience time.Duration
	// gaveUp is the limit that ended a read. net/http would report the half line before it as malformed.
	gaveUp error
}

// Read is the source of the connection's reader.
func (c *conn) Read(buffer []byte) (n int, err error) {
	switch {
	case c.patience > 0:
		// Writes get the time too, as an upload may go on beside the response.
		_ = c.socket.SetDeadline(time.Now().Add(c.patience)) // the read reports a closed socket
		n, err = c.stream.Read(buffer)
	case c.headRead > longestHead:
		err, c.gaveUp = errLongHead, errLongHead
	default:
		n, err = c.stream.Read(buffer)
		c.headRead += n
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.gaveUp = err
	}
	return n, err
}

// isDrained reports whether nothing has been read past the response, which the next request would take for its own.
func (c *conn) isDrained() bool {
	if c.reader.Buffered() > 0 {
		return false
	}
	if c.stream == c.socket {
		return true
	}
	// TLS reads ahead too, and only a read shows what it holds.
	c.socket.isMuted = true
	_, err := c.stream.Read(c.spare[:])
	c.socket.isMuted = false
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// abort ends any read or write at once. Unlike the stream's Close it sends no farewell, which would count as sent.
func (c *conn) abort() { c.socket.Close() }

// socket counts the bytes that have left, which tells an unsent request from one in doubt.
type socket struct {
	net.Conn
	written atomic.Int64
	// isMuted fails reads and writes with no system call.
	isMuted bool
}

func (s *socket) Read(buffer []byte) (int, error) {
	if s.isMuted {
		return 0, os.ErrDeadlineExceeded // TLS survives a timeout
	}
	return s.Conn.Read(buffer)
}

func (s *socket) Write(data []byte) (int, error) {
	if s.isMuted {
		return 0, net.ErrClosed
	}
	n, err := s.Conn.Write(data)
	s.written.Add(int64(n))
	return n, err
}
