package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	status200 = "HTTP/1.1 200 OK\r\n"
	ok        = status200 + "Content-Length: 2\r\n\r\nok"
	stray     = status200 + "Content-Length: 5\r\n\r\nstray"
	chunked   = status200 + "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n"
)

// huge is more than the sockets of a rig hold.
var huge = strings.Repeat("x", 2<<20)

// certificate is good for example.com, 127.0.0.1 and ::1.
var certificate = sync.OnceValue(func() tls.Certificate {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	return donor.TLS.Certificates[0]
})

// rig is a transport whose every connection, whatever its address, ends at one server on loopback.
type rig struct {
	Transport
	t      *testing.T
	url    string
	proxy  *url.URL
	config *tls.Config
	// dialed has the address of each connection.
	dialed []string
	mu     sync.Mutex
	open   atomic.Int32
}

// newRig plays a script on each of the first connections. The rest answer every request.
func newRig(t *testing.T, scheme string, scripts ...func(*peer)) *rig {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(certificate().Leaf)
	r := &rig{t: t, url: scheme + "://example.com/", config: &tls.Config{Certificates: []tls.Certificate{certificate()}, DynamicRecordSizingDisabled: true}}
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.dialed = append(r.dialed, address)
		opened, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
		if err != nil {
			return nil, err
		}
		r.open.Add(1)
		tracked := &trackedConn{opened.(*net.TCPConn), sync.OnceFunc(func() { r.open.Add(-1) })}
		return tracked, tracked.SetWriteBuffer(128 << 10)
	}
	r.Transport = Transport{Pool: NewPool(&tls.Config{RootCAs: roots}), Timeout: 10 * time.Second}
	r.Route = func(*http.Request) (Route, error) { return Route{Proxy: r.proxy, Dial: dial}, nil }

	var serving sync.WaitGroup
	serving.Go(func() {
		for accepted, err := listener.Accept(); err == nil; accepted, err = listener.Accept() {
			script := (*peer).serve
			if len(scripts) > 0 {
				script, scripts = scripts[0], scripts[1:]
			}
			serving.Go(func() {
				defer accepted.Close()
				defer context.AfterFunc(t.Context(), func() { accepted.Close() })()
				_ = accepted.(*net.TCPConn).SetReadBuffer(128 << 10)
				p := &peer{rig: r, socket: &corkedConn{Conn: accepted}}
				p.Conn, p.reader = p.socket, bufio.NewReader(p.socket)
				if scheme == "https" {
					p.secure()
				}
				script(p)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
		r.Pool.CloseIdleConnections()
		r.awaitOpen(0)
	})
	return r
}

// inBothSchemes runs a test with TLS and without.
func inBothSchemes(t *testing.T, name string, test func(t *testing.T, scheme string)) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(name+" over "+scheme, func(t *testing.T) {
			t.Parallel()
			test(t, scheme)
		})
	}
}

func (r *rig) awaitOpen(want int32) {
	r.t.Helper()
	for began := time.Now(); r.open.Load() != want; time.Sleep(time.Millisecond) {
		if time.Since(began) > 3*time.Second {
			r.t.Fatalf("%d sockets are open; want %d", r.open.Load(), want)
		}
	}
}

func (r *rig) request(method, body string) *http.Request {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	return request
}

// do returns the response's status code and body, as in "200 ok".
func (r *rig) do(request *http.Request) (string, error) {
	response, err := r.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.Status[:3] + " " + string(body), err
}

func (r *rig) mustGive(want string, request *http.Request) {
	r.t.Helper()
	if got, err := r.do(request); got != want || err != nil {
		r.t.Fatalf("got %.40q and %v; want %.40q", got, err, want)
	}
}

func (r *rig) mustWork() {
	r.t.Helper()
	r.mustGive("200 ok", r.request("POST", "a"))
}

const unsent, inDoubt = true, false

// mustFail takes any error if the cause is nil.
func (r *rig) mustFail(cause error, wantUnsent bool, request *http.Request) error {
	r.t.Helper()
	got, err := r.do(request)
	_, isUnsent := errors.AsType[UnsentError](err)
	if err == nil || cause != nil && !errors.Is(err, cause) || isUnsent != wantUnsent {
		r.t.Fatalf("got %.40q and %.200v, unsent: %t; want %v, unsent: %t", got, err, isUnsent, cause, wantUnsent)
	}
	return err
}

func (r *rig) mustHaveDialed(want int) {
	r.t.Helper()
	if len(r.dialed) != want {
		r.t.Errorf("%d connections were opened; want %d", len(r.dialed), want)
	}
}

// age makes the idle connections older.
func (r *rig) age(by time.Duration) {
	r.Pool.mu.Lock()
	defer r.Pool.mu.Unlock()
	for _, idle := range r.Pool.idle {
		for _, c := range idle {
			c.idleSince = c.idleSince.Add(-by)
		}
	}
}

type trackedConn struct {
	*net.TCPConn
	closed func()
}

func (c *trackedConn) Close() error {
	defer c.closed()
	return c.TCPConn.Close()
}

// corkedConn can make one write of several, so that they arrive together.
type corkedConn struct {
	net.Conn
	isCorked bool
	held     []byte
}

func (c *corkedConn) Write(data []byte) (int, error) {
	if !c.isCorked {
		return c.Conn.Write(data)
	}
	c.held = append(c.held, data...)
	return len(data), nil
}

// peer is the server's end of a connection. It ignores errors, which the client's end shows.
type peer struct {
	net.Conn
	rig    *rig
	socket *corkedConn
	reader *bufio.Reader
}

func (p *peer) secure() {
	secured := tls.Server(p.Conn, p.rig.config)
	_ = secured.Handshake()
	p.Conn, p.reader = secured, bufio.NewReader(secured)
}

// head reads a request up to its body, and gives nil if there is none.
func (p *peer) head() *http.Request {
	request, _ := http.ReadRequest(p.reader)
	return request
}

func (p *peer) read() *http.Request {
	request := p.head()
	if request != nil {
		_, _ = io.Copy(io.Discard, request.Body)
	}
	return request
}

// farewell stands for TLS's notice of closing, with the socket left open.
const farewell = "farewell"

// send makes the parts arrive together, each in TLS records of its own.
func (p *peer) send(parts ...string) {
	p.socket.isCorked = true
	for _, part := range parts {
		if part == farewell {
			_ = p.Conn.(*tls.Conn).CloseWrite()
			_ = p.SetDeadline(time.Time{})
		} else {
			_, _ = io.WriteString(p, part)
		}
	}
	_, _ = p.socket.Conn.Write(p.socket.held)
	p.socket.isCorked, p.socket.held = false, nil
}

func (p *peer) serve() {
	for p.read() != nil {
		p.send(ok)
	}
}

func (p *peer) stall() { <-p.rig.t.Context().Done() }

// answers is a script that has its own answer to the first request, and never hangs up.
func answers(parts ...string) func(*peer) {
	return func(p *peer) {
		p.read()
		p.send(parts...)
		p.serve()
	}
}
