package transport

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
)

func TestAConnectionIsReusedOnlyAfterACleanExchange(t *testing.T) {
	long := huge[:10_000]
	for name, c := range map[string]struct {
		method string
		answer []string
		want   string
		dials  int
	}{
		"a length":             {"GET", []string{ok}, "200 ok", 1},
		"chunks":               {"GET", []string{chunked + "\r\n"}, "200 ok", 1},
		"trailers":             {"GET", []string{chunked + "Sum: 1\r\n\r\n"}, "200 ok", 1},
		"HEAD":                 {"HEAD", []string{status200 + "Content-Length: 9\r\n\r\n"}, "200 ", 1},
		"204":                  {"GET", []string{"HTTP/1.1 204 None\r\n\r\n"}, "204 ", 1},
		"304":                  {"GET", []string{"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n"}, "304 ", 1},
		"interim responses":    {"POST", []string{"HTTP/1.1 100 Go\r\n\r\n", "HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n", ok}, "200 ok", 1},
		"HTTP/1.0 kept alive":  {"GET", []string{"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n"}, "200 ", 1},
		"HTTP/1.0":             {"GET", []string{"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"}, "200 ", 2},
		"Connection: close":    {"GET", []string{status200 + "Connection: close\r\nContent-Length: 0\r\n\r\n"}, "200 ", 2},
		"101":                  {"GET", []string{"HTTP/1.1 101 Switching\r\n\r\n"}, "101 ", 2},
		"HEAD with a body":     {"HEAD", []string{ok}, "200 ", 2},
		"more in one record":   {"GET", []string{ok + stray}, "200 ok", 2},
		"more in another":      {"GET", []string{ok, stray}, "200 ok", 2},
		"more after long body": {"GET", []string{status200 + "Content-Length: 10000\r\n\r\n" + long + stray}, "200 " + long, 2},
	} {
		inBothSchemes(t, name, func(t *testing.T, scheme string) {
			r := newRig(t, scheme, answers(c.answer...))
			r.mustGive(c.want, r.request(c.method, ""))
			r.mustWork()
			r.mustHaveDialed(c.dials)
		})
	}
}

func TestAConnectionIsNotReusedAfterTheFarewellOfTLS(t *testing.T) {
	r := newRig(t, "https", answers(ok, farewell))
	r.mustWork()
	r.mustWork()
	r.mustHaveDialed(2)
}

func TestTheCallerMayEndAConnection(t *testing.T) {
	r := newRig(t, "http", answers(status200+"Content-Length: 9\r\n\r\n"))
	response, err := r.RoundTrip(r.request("GET", ""))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	r.awaitOpen(0)

	byHeader, byField := r.request("GET", ""), r.request("GET", "")
	byHeader.Header.Set("Connection", "TE, Close")
	byField.Close = true
	for _, request := range []*http.Request{byHeader, byField} {
		r.mustGive("200 ok", request)
		r.awaitOpen(0)
	}
}

func TestAClosedBodyLeavesItsConnectionAlone(t *testing.T) {
	r := newRig(t, "http")
	response, err := r.RoundTrip(r.request("GET", ""))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.ReadAll(response.Body)
	response.Body.Close()
	response.Body.Close()
	if _, err := response.Body.Read(make([]byte, 1)); err == nil || r.Pool.count != 1 {
		t.Errorf("got %v, and %d idle connections", err, r.Pool.count)
	}
}

func TestAnIdleConnectionThatTheServerGaveUpIsPassedOver(t *testing.T) {
	for name, giveUp := range map[string]func(*peer){
		"408":   func(p *peer) { p.send("HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n") },
		"close": func(p *peer) { p.Close() },
	} {
		inBothSchemes(t, name, func(t *testing.T, scheme string) {
			peers := make(chan *peer, 1)
			r := newRig(t, scheme, func(p *peer) { p.read(); p.send(ok); peers <- p; p.stall() })
			r.mustWork()
			giveUp(<-peers)
			r.mustWork()
			r.mustHaveDialed(2)
		})
	}
}

func TestTLSIsReusedAndResumed(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		tell := func(p *peer) {
			p.secure()
			state := p.Conn.(*tls.Conn).ConnectionState()
			for p.read() != nil {
				p.send(fmt.Sprintf("%sContent-Length: 9\r\n\r\n%x %-5t", status200, state.Version, state.DidResume))
			}
		}
		limited := func(p *peer) { p.rig.config.MaxVersion = version; tell(p) }
		r := newRig(t, "http", limited, tell)
		r.url = "https://example.com/"
		for _, resumed := range []bool{false, true} {
			for _, body := range []string{"", huge, "a"} {
				r.mustGive(fmt.Sprintf("200 %x %-5t", version, resumed), r.request("POST", body))
			}
			r.Pool.CloseIdleConnections()
		}
		r.mustHaveDialed(2)
	}
}

func TestOldConnectionsArePassedOverAndSwept(t *testing.T) {
	r := newRig(t, "https")
	r.mustWork()
	r.age(idleTimeout)
	r.mustWork()
	r.mustHaveDialed(2)

	r.age(idleTimeout)
	r.url = "https://127.0.0.1/"
	r.mustWork()
	for _, left := range []int32{1, 0} {
		r.Pool.mu.Lock()
		r.Pool.sweeper.Reset(0)
		r.Pool.mu.Unlock()
		r.awaitOpen(left)
		r.age(idleTimeout)
	}
	if r.Pool.count != 0 || len(r.Pool.idle) != 0 || r.Pool.sweeper != nil {
		t.Errorf("an empty pool holds %+v", r.Pool)
	}
}

func TestAFullPoolKeepsNoMore(t *testing.T) {
	r := newRig(t, "http")
	r.Pool.count = mostIdle - 1
	r.mustWork()
	r.url = "http://127.0.0.1/"
	r.mustWork()
	r.awaitOpen(1)
}

func TestEachCallerGetsItsOwnResponse(t *testing.T) {
	inBothSchemes(t, "echo", func(t *testing.T, scheme string) {
		const callers = 8
		scripts := make([]func(*peer), callers)
		for i := range scripts {
			scripts[i] = func(p *peer) {
				for request := p.head(); request != nil; request = p.head() {
					body, _ := io.ReadAll(request.Body)
					p.send(fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", status200, len(body), body))
				}
			}
		}
		r := newRig(t, scheme, scripts...)
		var calls sync.WaitGroup
		for caller := range callers {
			calls.Go(func() {
				for i := range 20 {
					body := strings.Repeat(fmt.Sprint(caller, i), i*1000)
					if got, err := r.do(r.request("POST", body)); got != "200 "+body {
						t.Errorf("got %.20q and %v; want %.20q", got, err, body)
					}
				}
			})
		}
		calls.Wait()
	})
}
