package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

// withStallLimit returns a request whose body fails with os.ErrDeadlineExceeded once it has made no progress for that long.
func withStallLimit(w http.ResponseWriter, r *http.Request, limit time.Duration) *http.Request {
	if r.Body == http.NoBody || limit == 0 {
		return r
	}
	body := &limitedBody{ReadCloser: r.Body, connection: http.NewResponseController(w), limit: limit}
	body.restartClock() // net/http reads a body that the handler leaves
	limited := *r
	limited.Body = body
	return &limited
}

type limitedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	limit      time.Duration
	// err ends the body. After it, a deadline would cancel a request that only waits for its answer.
	err error
}

func (b *limitedBody) restartClock() {
	_ = b.connection.SetReadDeadline(time.Now().Add(b.limit)) // a closed connection fails the read too
}

func (b *limitedBody) Read(buffer []byte) (count int, err error) {
	if b.err == nil {
		b.restartClock()
		count, b.err = b.ReadCloser.Read(buffer)
	}
	return count, b.err
}

// stallListener gives connections on which an answer fails once its caller has read nothing for a time.
type stallListener struct {
	net.Listener
	limit time.Duration
}

func (l stallListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok && l.limit > 0 {
		return stallConn{tcp, l.limit}, nil
	}
	return conn, err
}

// stallConn leaves out the ReadFrom of its connection, which would go around Write.
type stallConn struct {
	halfCloser
	limit time.Duration
}

// halfCloser has what net/http needs to close a connection without losing the answer.
type halfCloser interface {
	net.Conn
	CloseWrite() error
}

func (c stallConn) Write(data []byte) (written int, err error) {
	for {
		_ = c.SetWriteDeadline(time.Now().Add(c.limit)) // a closed connection fails the write too
		count, err := c.halfCloser.Write(data[written:])
		if written += count; count == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
	}
}
