package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"net/url"
	"strings"
	"testing"
)

func TestHostsAreDialedAsDNSKnowsThem(t *testing.T) {
	for target, want := range map[string]string{
		"http://a_b.example":          "a_b.example:80",
		"http://bücher.example:81":    "xn--bcher-kva.example:81",
		"http://BÜCHER.example":       "xn--bcher-kva.example:80",
		"http://bu\u0308cher.example": "xn--bcher-kva.example:80",
		"https://ｅxample。com":         "example.com:443",
		"https://[::1]":               "[::1]:443",
		"http://[::1%25Lo]:81":        "[::1%Lo]:81",
	} {
		t.Run(want, func(t *testing.T) {
			scheme, _, _ := strings.Cut(target, ":")
			r := newRig(t, scheme)
			r.url = target
			if r.mustWork(); r.dialed[0] != want {
				t.Errorf("%s was dialed as %s", target, r.dialed[0])
			}
		})
	}
}

func TestACertificateMustNameTheHost(t *testing.T) {
	r := newRig(t, "https")
	r.url = "https://other.example/"
	err := r.mustFail(nil, unsent, r.request("POST", "a"))
	if !errors.As(err, new(HandshakeError)) || !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("got %v", err)
	}
}

// expect reads as many bytes as it wants.
func (p *peer) expect(want string) {
	got := make([]byte, len(want))
	if _, _ = io.ReadFull(p.reader, got); string(got) != want {
		p.rig.t.Errorf("the proxy got %q; want %q", got, want)
	}
}

func (p *peer) expectRequest(want string) {
	if r := p.read(); r == nil || r.Method+" "+r.RequestURI+" "+r.Header.Get("Proxy-Authorization") != want {
		p.rig.t.Errorf("got %+v; want %s", r, want)
	}
}

func TestProxies(t *testing.T) {
	forwards := func(p *peer) { p.expectRequest("POST http://example.com/ Basic YTpi") }
	tunnels := func(p *peer) {
		p.expectRequest("CONNECT example.com:443 Basic YTpi")
		p.send(status200 + "\r\n" + stray)
		p.secure()
		p.expectRequest("POST / ")
	}
	socks := func(p *peer) {
		p.expect("\x05\x02\x00\x02")
		p.send("\x05\x02")
		p.expect("\x01\x01a\x01b")
		p.send("\x01\x00")
		p.expect("\x05\x01\x00\x03\x0bexample.com\x01\xbb")
		p.send("\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		p.secure()
		p.expectRequest("POST / ")
	}
	for _, c := range []struct {
		proxy, port, target string
		script              func(*peer)
	}{
		{"http", "80", "http", forwards}, {"https", "443", "http", forwards},
		{"http", "80", "https", tunnels}, {"https", "443", "https", tunnels},
		{"socks5", "1080", "https", socks}, {"socks5h", "1080", "https", socks},
	} {
		t.Run(c.proxy+" to "+c.target, func(t *testing.T) {
			r := newRig(t, c.proxy, func(p *peer) { c.script(p); p.send(ok); p.serve() })
			r.url, r.proxy = c.target+"://example.com/", &url.URL{Scheme: c.proxy, Host: "127.0.0.1", User: url.UserPassword("a", "b")}
			request := r.request("POST", "a")
			r.mustGive("200 ok", request)
			r.mustGive("200 ok", r.request("POST", huge))
			if len(r.dialed) != 1 || r.dialed[0] != "127.0.0.1:"+c.port || len(request.Header) != 0 {
				t.Errorf("dialed %v, and left the headers %v", r.dialed, request.Header)
			}
		})
	}
}

func TestLoginsToAProxyShareNoConnection(t *testing.T) {
	r := newRig(t, "http")
	for _, password := range []string{"b", "c"} {
		r.proxy = &url.URL{Scheme: "http", Host: "127.0.0.1", User: url.UserPassword("a", password)}
		r.mustWork()
	}
	r.mustHaveDialed(2)
}

func TestARefusalByAProxyIsUnsent(t *testing.T) {
	r := newRig(t, "http", answers("HTTP/1.1 407 Log In\r\n\r\n"), func(p *peer) { p.expect("\x05\x01\x00"); p.send("\x05\xff") })
	r.url, r.proxy = "https://example.com/", &url.URL{Scheme: "http", Host: "127.0.0.1"}
	if err := r.mustFail(nil, unsent, r.request("POST", "a")); !errors.As(err, new(ProxyError)) || !strings.Contains(err.Error(), "407") {
		t.Errorf("got %v", err)
	}
	r.proxy.Scheme = "socks5"
	_ = r.mustFail(nil, unsent, r.request("POST", "a"))
}
