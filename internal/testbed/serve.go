// Package testbed starts Belay and its stores for tests, and drives it as a user would.
package testbed

import (
	"context"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/nodes"
	"github.com/belay-engine/belay/pkg/server"
	"github.com/belay-engine/belay/pkg/server/settings"
)

// Key is the API key and the encryption key of everything that a test starts.
const Key = "a-key-for-tests-that-is-long-enough"

// Served is `belay serve` in the test's own process.
type Served struct {
	Client
	Server *server.Server
}

// Serve starts everything on a fresh data folder, unless configure names one, and stops it when the test ends.
func Serve(t testing.TB, configure ...func(*server.Options)) Served {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	options := server.Options{
		Settings: settings.Defaults(), Nodes: nodes.All(), Listener: listener, DataDir: t.TempDir(),
		Schedules: true, Queues: []string{journal.DefaultQueue}, HandlesErrors: true,
	}
	options.APIKey, options.EncryptionKey = Key, Key
	for _, change := range configure {
		change(&options)
	}
	s, err := server.Start(context.Background(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return Served{Client{t, "http://" + listener.Addr().String()}, s}
}

// Upstream is a stand-in for a third-party API.
type Upstream struct {
	*standin.API
	URL string
}

// NewUpstream starts a stand-in API that lasts as long as the test.
func NewUpstream(t testing.TB) Upstream {
	api := &standin.API{}
	s := httptest.NewServer(api)
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return Upstream{api, s.URL}
}
