package outbound

import (
	"crypto/tls"
	"net"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// countedConn counts the bytes that have left, which tells an unsent request from one in doubt.
type countedConn struct {
	net.Conn
	written atomic.Int64
}

func (c *countedConn) Write(data []byte) (int, error) {
	// Counting first keeps a write that is still under way from looking unsent.
	c.written.Add(int64(len(data)))
	n, err := c.Conn.Write(data)
	c.written.Add(int64(n - len(data)))
	return n, err
}

// quietSpell is the idle time after which a connection that dies under a read
// is blamed on the server's keep-alive timer, and not on the request.
const quietSpell = time.Second

// attempt follows one request onto its connection.
type attempt struct {
	conn   *countedConn
	before int64
	reused bool
	idle   time.Duration
	// handshakeFailed is set by the dialing goroutine, which can outlive the request.
	handshakeFailed atomic.Bool
	// abandon stops the request.
	abandon func(error)
}

func (a *attempt) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{GetConn: a.seeking, GotConn: a.connected, TLSHandshakeDone: a.shookHands}
}

func (a *attempt) shookHands(_ tls.ConnectionState, err error) { a.handshakeFailed.Store(err != nil) }

// seeking runs again when net/http repeats a read whose connection died. Left
// alone, it would repeat it unseen on every connection in the pool.
func (a *attempt) seeking(string) {
	if a.sent() && a.idle < quietSpell {
		a.abandon(errDropped)
	}
}

func (a *attempt) connected(info httptrace.GotConnInfo) {
	conn := info.Conn
	for {
		secured, ok := conn.(*tls.Conn)
		if !ok {
			break
		}
		conn = secured.NetConn()
	}
	a.conn, a.reused, a.idle = conn.(*countedConn), info.Reused, info.IdleTime
	a.before = a.conn.written.Load()
	// On a busy machine net/http may not yet have seen that the server hung up.
	// Closing now makes the write fail before its first byte, which is safe to repeat.
	if info.Reused && peerClosed(a.conn.Conn) {
		a.conn.Close()
	}
}

// sent reports whether any byte of the request can have left.
func (a *attempt) sent() bool { return a.conn != nil && a.conn.written.Load() != a.before }

// metClosedConnection reports whether the request failed, unsent, on a pooled connection.
func (a *attempt) metClosedConnection(err error) bool {
	// net/http does not export this error. It arises only before a request is
	// written, though TLS then writes its own farewell, which sent would count.
	return a.reused && (!a.sent() || err.Error() == "http: server closed idle connection")
}
