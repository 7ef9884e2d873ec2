package web_test

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestStatusFailure(t *testing.T) {
	b := newBench(t)
	status := http.StatusTooManyRequests
	server := b.serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"a": 1}`)
	})
	failure := b.mustFail("http_429", fault.Refused, server.URL, post)
	if failure.Message != `429 - "{\"a\": 1}"` || failure.RetryAfter != 7*time.Second || failure.Status != status {
		t.Errorf("got %#v", failure)
	}
	if response := item.At(failure.Value(), "response"); item.JSON(item.At(response, "body")) != `{"a":1}` || item.At(response, "headers", "retry-after") != item.String("7") {
		t.Errorf("the item's error is %s", item.JSON(failure.Value()))
	}
	status = http.StatusConflict
	b.mustFail("http_409", fault.Answered, server.URL, post)
}

func TestFailuresBeforeConnectingAreUnsent(t *testing.T) {
	b := newBench(t)
	gone := b.serve(nil)
	gone.Close()
	failure := b.mustFail("ECONNREFUSED", fault.Unsent, gone.URL+"/?key=made-up", post)
	if value := item.AsObject(failure.Value()); value.Has("response") || value.Text("code") != "ECONNREFUSED" || strings.Contains(failure.Message, "made-up") {
		t.Errorf("the item's error is %s", item.JSON(value))
	}

	b.client.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("no name server")
	}}
	// As a proxy, the name is looked up here whatever proxy the environment sets.
	b.mustFail("EAI_AGAIN", fault.Unsent, gone.URL, post, `"options":{"proxy":"http://proxy.invalid"}`)
}

func TestSilenceTimesOutInDoubt(t *testing.T) {
	b := newBench(t)
	server := b.serve(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/in-the-body" {
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	})
	b.mustFail("ETIMEDOUT", fault.InDoubt, server.URL, post, `"options":{"timeout":300}`)
	b.mustFail("ETIMEDOUT", fault.InDoubt, server.URL+"/in-the-body", post, `"options":{"timeout":300}`)
}

func TestDroppedCallIsSentOnce(t *testing.T) {
	ownKey := `"method":"PUT","sendHeaders":true,"headerParameters":{"parameters":[{"name":"X-Idempotency-Key","value":"k"}]}`
	for _, parameters := range []string{post, `"method":"POST"`, ownKey, `"method":"GET"`} {
		b := newBench(t)
		var dropped atomic.Int32
		server := b.serve(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/drop" {
				dropped.Add(1)
				panic(http.ErrAbortHandler)
			}
		})
		b.mustGive("[{}]", server.URL)
		b.mustFail("ECONNRESET", fault.InDoubt, server.URL+"/drop", parameters)
		if dropped.Load() != 1 {
			t.Errorf("%s was sent %d times", parameters, dropped.Load())
		}
	}
}

func TestClosedIdleConnectionFailsNoWrite(t *testing.T) {
	b := newBench(t)
	var calls atomic.Int32
	server := b.serve(func(http.ResponseWriter, *http.Request) { calls.Add(1) })
	const writes = 200
	for range writes {
		b.mustGive("[{}]", server.URL, post)
		server.CloseClientConnections()
	}
	if calls.Load() != writes {
		t.Errorf("%d writes arrived as %d", writes, calls.Load())
	}
}

func TestManyCallsInFlightReuseTheirConnections(t *testing.T) {
	const width = 300
	b := newBench(t)
	var arrived sync.WaitGroup
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	call := b.caller(server.URL, post)
	for range 2 {
		var calls sync.WaitGroup
		arrived.Add(width)
		for range width {
			calls.Go(func() {
				if _, failure := call(); failure != nil {
					t.Error(failure)
				}
			})
		}
		calls.Wait()
	}
	if connections.Load() != width {
		t.Errorf("two rounds of %d calls opened %d connections", width, connections.Load())
	}
}

func TestIdempotencyKey(t *testing.T) {
	b := newBench(t)
	server := b.serve(func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, item.JSON(item.String(strings.Join(r.Header["Idempotency-Key"], "+"))))
	})
	b.mustGive(`["key-1"]`, server.URL, `"method":"PATCH"`)
	b.mustGive(`[""]`, server.URL, `"method":"PUT"`)
	b.mustGive(`["mine"]`, server.URL, post, `"sendHeaders":true,"headerParameters":{"parameters":[{"name":"idempotency-key","value":"mine"}]}`)
}

func TestFailureAfterARedirectIsNoRefusal(t *testing.T) {
	b := newBench(t)
	server := b.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, "/receipt", http.StatusSeeOther)
		} else {
			http.NotFound(w, r)
		}
	})
	b.mustFail("http_404", fault.Answered, server.URL, post)
}

func TestStoresAreRefusedAlsoBehindARedirect(t *testing.T) {
	b := newBench(t)
	store := b.serve(func(http.ResponseWriter, *http.Request) { t.Error("the store was called") })
	b.stores = []netip.AddrPort{netip.MustParseAddrPort(store.Listener.Addr().String())}
	b.mustFail("ERR_ADDRESS_FORBIDDEN", fault.Unsent, store.URL)
	b.mustFail("ERR_ADDRESS_FORBIDDEN", fault.Answered, b.serve(http.RedirectHandler(store.URL, http.StatusFound).ServeHTTP).URL)
}

func TestResponseLimitHoldsAfterDecompression(t *testing.T) {
	b := newBench(t)
	b.limits.ResponseBytes = 10_000
	server := b.serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		defer packer.Close()
		_, _ = packer.Write(make([]byte, 10_001))
	})
	if failure := b.mustFail(fault.Limit, fault.InDoubt, server.URL); !failure.Permanent || !strings.Contains(failure.Message, "10000") {
		t.Errorf("got %#v", failure)
	}
}

func TestProxyGetsTheCall(t *testing.T) {
	b := newBench(t)
	proxy := b.serve(func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, `["`+r.RequestURI+`","`+r.Header.Get("Proxy-Authorization")+`"]`)
	})
	target := b.serve(func(http.ResponseWriter, *http.Request) { t.Error("the proxy was passed by") })
	b.mustGive(`["`+target.URL+`/a","Basic YTpi"]`, target.URL+"/a", `"options":{"proxy":"a:b@`+proxy.Listener.Addr().String()+`"}`)
}

func BenchmarkPost(b *testing.B) {
	harness := newBench(b)
	server := harness.serve(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, `{"ok":true}`) })
	call := harness.caller(server.URL+"/ok", post)
	b.ReportAllocs()
	for b.Loop() {
		if _, failure := call(); failure != nil {
			b.Fatal(failure)
		}
		harness.recorded = nil
	}
}
