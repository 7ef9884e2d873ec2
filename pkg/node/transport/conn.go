package transport

import (
	"bufio"
	"fmt"
	"net"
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
	// forwarder is set if a proxy reads the requests, and passes them on.
	forwarder *forwarder
	// idleSince is when the connection was last given back, and idleFor how long it then lay unused.
	idleSince time.Time
	idleFor   time.Duration

	// headRead counts what has come of the response until its body begins.
	headRead int
	// patience is zero until then, and afterwards bounds each read.
	patience time.Duration
}

// Read is the source of the connection's reader.
func (c *conn) Read(buffer []byte) (int, error) {
	if c.patience > 0 {
		_ = c.socket.SetReadDeadline(time.Now().Add(c.patience)) // the read reports a closed socket
		return c.stream.Read(buffer)
	}
	if c.headRead > longestHead {
		return 0, errLongHead
	}
	n, err := c.stream.Read(buffer)
	c.headRead += n
	return n, err
}

// abort ends any read or write at once. Unlike the stream's Close it sends no farewell, which would count as sent.
func (c *conn) abort() { c.socket.Close() }

// socket counts the bytes that have left, which tells an unsent request from one in doubt.
type socket struct {
	net.Conn
	written atomic.Int64
}

func (s *socket) Write(data []byte) (int, error) {
	n, err := s.Conn.Write(data)
	s.written.Add(int64(n))
	return n, err
}
