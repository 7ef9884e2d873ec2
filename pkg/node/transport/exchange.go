package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

// smallBody is what a socket takes without waiting for the server. A larger one is
// written while the response is awaited, as a server may answer without reading it.
const smallBody = 32 << 10

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// exchange is one request on one connection. Once there is a response, it is that response's body.
type exchange struct {
	pool     *Pool
	conn     *conn
	request  *http.Request
	deadline time.Time
	patience time.Duration

	writtenBefore int64
	// disarm stops the request's context from aborting the connection, and is false if it has.
	disarm func() bool
	// writing gives the outcome of a large request's write, and writeErr holds that of a small one.
	writing  chan error
	writeErr error

	body io.Reader
	// isLast is true if either side wants the connection closed after this exchange.
	isLast   bool
	isWhole  bool
	isClosed bool
}

// run returns the response. After an error the connection is closed, and nothing writes to it any more.
func (e *exchange) run() (*http.Response, error) {
	c := e.conn
	c.headRead, c.patience = 0, 0
	e.writtenBefore = c.socket.written.Load()
	e.disarm = context.AfterFunc(e.request.Context(), c.abort)
	_ = c.socket.SetDeadline(e.deadline) // the write reports a closed socket

	response, err := e.ask()
	if err != nil {
		e.Close()
		return nil, err
	}
	c.patience = e.patience
	e.body, e.isWhole = response.Body, response.Body == http.NoBody
	asksToClose := httpguts.HeaderValuesContainsToken(e.request.Header["Connection"], "close")
	e.isLast = asksToClose || response.Close || response.StatusCode == http.StatusSwitchingProtocols
	response.Body = e
	return response, nil
}

func (e *exchange) ask() (*http.Response, error) {
	if e.request.ContentLength > smallBody {
		e.writing = make(chan error, 1)
		go func() { e.writing <- e.writeLarge() }()
	} else if e.writeErr = e.writeSmall(); e.writeErr != nil && !e.hasLeft() {
		return nil, e.writeErr
	}
	// A server that has cut the request short may still have said why.
	for {
		if _, err := e.conn.reader.Peek(1); err != nil {
			return nil, err
		}
		response, err := http.ReadResponse(e.conn.reader, e.request)
		if err != nil || !isInterim(response.StatusCode) {
			return response, err
		}
	}
}

func isInterim(status int) bool { return status/100 == 1 && status != http.StatusSwitchingProtocols }

// writeSmall makes one write of the request.
func (e *exchange) writeSmall() error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if err := e.write(buffer); err != nil {
		return err
	}
	_, err := e.conn.stream.Write(buffer.Bytes())
	return err
}

func (e *exchange) writeLarge() error {
	err := e.write(e.conn.stream)
	if err != nil && !e.hasLeft() {
		e.conn.abort() // no response will come
	}
	return err
}

func (e *exchange) write(to io.Writer) (err error) {
	request := *e.request
	if request.Body != nil { // an earlier exchange may have read it
		if request.Body, err = request.GetBody(); err != nil {
			return err
		}
	}
	if e.conn.forwarder != nil {
		return e.conn.forwarder.write(&request, to)
	}
	return request.Write(to)
}

// hasLeft reports whether any byte of the request has left.
func (e *exchange) hasLeft() bool { return e.conn.socket.written.Load() != e.writtenBefore }

// metClosedConnection reports whether the request may go out again, because the server had given up a pooled connection.
func (e *exchange) metClosedConnection(err error) bool {
	isNew := e.conn.idleSince.IsZero()
	if isNew || errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	isRead := e.request.Method == http.MethodGet || e.request.Method == http.MethodHead || e.request.Method == http.MethodOptions
	wasQuiet := e.conn.idleFor >= quietSpell
	return !e.hasLeft() || isRead && wasQuiet && e.conn.headRead == 0
}

func (e *exchange) Read(buffer []byte) (int, error) {
	if e.isClosed {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := e.body.Read(buffer)
	e.isWhole = e.isWhole || err == io.EOF // a wrapped EOF is a body that was cut short
	return n, err
}

// Close gives the connection back to the pool, if both messages have passed whole.
func (e *exchange) Close() error {
	if e.isClosed {
		return nil
	}
	e.isClosed = true
	isIntact := e.disarm()
	isWritten := e.finishWriting()
	if isIntact && isWritten && e.isWhole && !e.isLast && e.conn.reader.Buffered() == 0 {
		e.pool.keep(e.conn)
	} else {
		e.conn.abort()
	}
	return nil
}

// finishWriting cuts short a write that is still under way, and reports whether the whole request has left.
func (e *exchange) finishWriting() bool {
	if e.writing != nil {
		_ = e.conn.socket.SetWriteDeadline(time.Unix(1, 0)) // a closed socket has ended the write too
		e.writeErr = <-e.writing
	}
	return e.writeErr == nil
}
