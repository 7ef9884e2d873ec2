package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

func TestOnlyAReadOnAQuietConnectionIsRepeated(t *testing.T) {
	for _, c := range []struct {
		method, body, lastWords string
		idle                    time.Duration
		isRepeated              bool
	}{
		{"GET", "", "", quietSpell, true},
		{"GET", "", "", -time.Minute, false},
		{"GET", "", "HTTP/1.1 2", quietSpell, false},
		{"POST", "", "", quietSpell, false},
		{"PUT", huge, "", quietSpell, false},
		{"DELETE", "", "", quietSpell, false},
	} {
		inBothSchemes(t, c.method, func(t *testing.T, scheme string) {
			r := newRig(t, scheme, func(p *peer) { p.read(); p.send(ok); p.read(); p.send(c.lastWords) })
			r.mustWork()
			r.age(c.idle)
			request := r.request(c.method, c.body)
			request.Header.Set("Idempotency-Key", "k")
			if c.isRepeated {
				r.mustGive("200 ok", request)
			} else {
				_ = r.mustFail(nil, inDoubt, request)
				r.mustHaveDialed(1)
			}
		})
	}
}

func TestAWriteThatCouldNotLeaveMovesToAnotherConnection(t *testing.T) {
	for _, body := range []string{"a", huge} {
		inBothSchemes(t, fmt.Sprint(len(body)), func(t *testing.T, scheme string) {
			r := newRig(t, scheme, func(p *peer) { p.read(); p.send(ok); p.stall() })
			r.mustWork()
			_ = r.Pool.idle[destination{scheme: scheme, host: "example.com"}][0].socket.Conn.(*trackedConn).CloseWrite()
			r.mustGive("200 ok", r.request("POST", body))
			r.mustHaveDialed(2)
		})
	}
}

func TestAServerNeedNotReadTheBody(t *testing.T) {
	const refusal = "HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno"
	for _, body := range []string{huge[:smallBody], huge} {
		inBothSchemes(t, fmt.Sprint(len(body)), func(t *testing.T, scheme string) {
			r := newRig(t, scheme, func(p *peer) { p.head() }, func(p *peer) { p.head(); p.send(refusal) })
			_ = r.mustFail(nil, inDoubt, r.request("POST", body))
			r.mustGive("413 no", r.request("POST", body))
		})
	}
	inBothSchemes(t, "half an upload is not reused", func(t *testing.T, scheme string) {
		r := newRig(t, scheme, func(p *peer) { p.head(); p.send(refusal); p.stall() })
		r.mustGive("413 no", r.request("POST", huge))
		r.awaitOpen(0)
	})
}

func TestAServerThatAnswersFirstStillGetsTheBody(t *testing.T) {
	inBothSchemes(t, "upload", func(t *testing.T, scheme string) {
		body, got := huge[:768<<10], make(chan int64, 1)
		r := newRig(t, scheme, func(p *peer) {
			request := p.head()
			p.send(ok)
			time.Sleep(10 * time.Millisecond) // nothing shows that the client is waiting
			n, _ := io.Copy(io.Discard, request.Body)
			got <- n
		})
		r.mustGive("200 ok", r.request("POST", body))
		if n := <-got; n != int64(len(body)) {
			t.Errorf("%d of %d bytes arrived", n, len(body))
		}
	})
}

func TestAnExchangeOutlastsItsTimeoutWhileTheResponseFlows(t *testing.T) {
	t.Parallel()
	r := newRig(t, "http", func(p *peer) {
		request := p.head()
		p.send(status200 + "\r\n")
		for range 8 {
			time.Sleep(50 * time.Millisecond)
			p.send(".")
		}
		n, _ := io.Copy(io.Discard, request.Body)
		p.send(fmt.Sprint(n))
	})
	r.Timeout = 300 * time.Millisecond
	r.mustGive(fmt.Sprint("200 ........", len(huge)), r.request("POST", huge))
}

func TestAResponseThatIsCutShortFails(t *testing.T) {
	for _, answer := range []string{"", status200, ok[:len(ok)-1], chunked, chunked + "Sum: 1\r\n"} {
		inBothSchemes(t, "cut", func(t *testing.T, scheme string) {
			r := newRig(t, scheme, func(p *peer) { p.read(); p.send(answer) })
			_ = r.mustFail(nil, inDoubt, r.request("GET", ""))
			r.awaitOpen(0)
		})
	}
}

func TestHeadersAreBounded(t *testing.T) {
	for name, head := range map[string]string{
		"a value":           status200 + "A: " + huge,
		"a name":            status200 + huge,
		"interim responses": strings.Repeat("HTTP/1.1 103 Hints\r\nLink: "+huge[:1000]+"\r\n\r\n", 2000),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "http", answers(head))
			_ = r.mustFail(errLongHead, inDoubt, r.request("GET", ""))
		})
	}
	r := newRig(t, "http", answers(status200+"A: "+huge[:longestHead-100]+"\r\nContent-Length: 2097152\r\n\r\n"+huge))
	r.mustGive("200 "+huge, r.request("GET", ""))
}

func TestEachPhaseCanBeCanceledAndTimesOut(t *testing.T) {
	says := func(text string) func(*peer) { return func(p *peer) { p.read(); p.send(text) } }
	listens := func(p *peer) { _, _ = p.reader.Peek(1) }
	stopped := errors.New("stopped")
	for name, c := range map[string]struct {
		scheme, proxy, body string
		reach               func(*peer)
		isUnsent            bool
	}{
		"handshake":       {"https", "", "", listens, unsent},
		"proxy handshake": {"http", "https", "", listens, unsent},
		"tunnel":          {"https", "http", "", listens, unsent},
		"SOCKS":           {"http", "socks5", "", listens, unsent},
		"upload":          {"http", "", huge, listens, inDoubt},
		"wait":            {"http", "", "a", says(""), inDoubt},
		"after interim":   {"http", "", "a", says("HTTP/1.1 100 Go\r\n\r\n"), inDoubt},
		"status line":     {"http", "", "a", says("HTTP/1.1 2"), inDoubt},
		"header":          {"http", "", "a", says(status200 + "Conte"), inDoubt},
		"body":            {"http", "", "a", says(ok[:len(ok)-1]), inDoubt},
		"endless body":    {"http", "", "a", says(status200 + "\r\nok"), inDoubt},
		"trailer":         {"http", "", "a", says(chunked + "Sum"), inDoubt},
	} {
		for _, cause := range []error{stopped, os.ErrDeadlineExceeded} {
			t.Run(name+" "+cause.Error(), func(t *testing.T) {
				t.Parallel()
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				isCanceled := errors.Is(cause, stopped)
				r := newRig(t, "http", func(p *peer) {
					if c.reach(p); isCanceled {
						cancel(stopped)
					}
					p.stall()
				})
				if r.url = c.scheme + "://example.com/"; c.proxy != "" {
					r.proxy = &url.URL{Scheme: c.proxy, Host: "example.com"}
				}
				if !isCanceled {
					r.Timeout = 100 * time.Millisecond
				}
				_ = r.mustFail(cause, c.isUnsent, r.request("POST", c.body).WithContext(ctx))
				r.awaitOpen(0)
			})
		}
	}
}

func TestADialCanBeCanceledAndTimesOut(t *testing.T) {
	r := newRig(t, "http")
	ctx, cancel := context.WithCancel(t.Context())
	r.Route = func(*http.Request) (Route, error) {
		return Route{Dial: func(ctx context.Context, _ string) (net.Conn, error) {
			cancel()
			<-ctx.Done()
			return nil, ctx.Err()
		}}, nil
	}
	_ = r.mustFail(context.Canceled, unsent, r.request("POST", "a").WithContext(ctx))
	r.Timeout = time.Millisecond
	_ = r.mustFail(os.ErrDeadlineExceeded, unsent, r.request("POST", "a"))
}

func TestCancelingBeforeOrAfterARequestSparesThePool(t *testing.T) {
	r := newRig(t, "http")
	ctx, cancel := context.WithCancel(t.Context())
	r.mustGive("200 ok", r.request("POST", "a").WithContext(ctx))
	cancel()
	_ = r.mustFail(context.Canceled, unsent, r.request("POST", "a").WithContext(ctx))
	r.mustWork()
	r.mustHaveDialed(1)
}

func TestABadRequestIsUnsentAndSaysWhy(t *testing.T) {
	for saying, spoil := range map[string]func(*http.Request){
		"no HTTP method":            func(r *http.Request) { r.Method = "GET /" },
		"no name for a header":      func(r *http.Request) { r.Header["A b"] = []string{"made-up"} },
		"holds a control character": func(r *http.Request) { r.Header.Set("A", "made-up\r\nB: c") },
		"cannot be read again":      func(r *http.Request) { r.GetBody = nil },
		"character in Request.URL":  func(r *http.Request) { r.URL.RawQuery = "made-up\n" },
		"http:// or https://":       func(r *http.Request) { r.URL.Scheme = "htps" },
		"and a host":                func(r *http.Request) { r.URL.Host = "" },
	} {
		for _, body := range []string{"a", huge} {
			t.Run(saying, func(t *testing.T) {
				r := newRig(t, "http")
				request := r.request("POST", body)
				spoil(request)
				if err := r.mustFail(nil, unsent, request); !strings.Contains(err.Error(), saying) || strings.Contains(err.Error(), "made-up") {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}
