package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

// smallBody is what a socket takes without waiting for the server. A larger one is
// written while the response is awaited, as a server may answer without reading it.
const smallBody = 32 << 10

// uploadGrace is how long a write may go on after the response, as a server may also answer first and then read.
const uploadGrace = 250 * time.Millisecond

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// exchange is one request on one connection. Once there is a response, it is that response's body.
// It is for one goroutine: another ends it through the request's context, and not with Close.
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
	c.headRead, c.patience, c.gaveUp = 0, 0, nil
	e.writtenBefore = c.socket.written.Load()
	e.disarm = context.AfterFunc(e.request.Context(), c.abort)
	_ = c.socket.SetDeadline(e.deadline) // the write reports a closed socket

	response, err := e.ask()
	if err != nil {
		e.Close()
		if errors.Is(err, net.ErrClosed) && !e.hasLeft() {
			err = cmp.Or(e.writeErr, err) // writeLarge has closed the socket, and knows why
		}
		return nil, cmp.Or(c.gaveUp, err)
	}
	c.patience = e.patience
	e.body, e.isWhole = response.Body, response.Body == http.NoBody
	asksToClose := e.request.Close || httpguts.HeaderValuesContainsToken(e.request.Header["Connection"], "close")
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
	wasQuiet := e.conn.idleFor >= quietSpell
	return !e.hasLeft() || IsRead(e.request.Method) && wasQuiet && e.conn.headRead == 0
}

func (e *exchange) Read(buffer []byte) (int, error) {
	if e.isClosed {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := e.body.Read(buffer)
	if err == io.EOF { // a wrapped EOF is a body that was cut short
		e.isWhole = true
	} else if err != nil {
		return n, cmp.Or(context.Cause(e.request.Context()), e.conn.gaveUp, err)
	}
	return n, err
}

// Close gives the connection back to the pool, if both messages have passed whole.
func (e *exchange) Close() error {
	if e.isClosed {
		return nil
	}
	e.isClosed = true
	staysOpen := e.isWhole && !e.isLast
	isWritten := e.finishWriting(staysOpen)
	isIntact := e.disarm()
	if staysOpen && isWritten && isIntact && e.conn.isDrained() {
		e.pool.keep(e.conn)
	} else {
		e.conn.abort()
	}
	return nil
}

// finishWriting ends a write that is still under way, and reports whether the whole request has left.
func (e *exchange) finishWriting(withGrace bool) bool {
	if e.writing != nil {
		end := time.Unix(1, 0)
		if withGrace {
			end = time.Now().Add(uploadGrace)
		}
		_ = e.conn.socket.SetWriteDeadline(end) // a closed socket has ended the write too
		e.writeErr = <-e.writing
	}
	return e.writeErr == nil
}
