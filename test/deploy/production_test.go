package deploy

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
)

func TestTheProductionOverlay(t *testing.T) {
	t.Parallel()
	m := readManifests(t, "production")
	c := newCluster(t, m)
	c.start(t, "nats", "redis")
	c.start(t, "scheduler", "worker", "error-worker")

	t.Run("runs a workflow", c.testAWorkflow)
	t.Run("has TLS on every link to a store", c.testTLS)
	t.Run("keeps the stores' key from Belay", func(t *testing.T) {
		for _, p := range c.pods("scheduler", "worker", "error-worker") {
			if _, err := os.Stat(filepath.Join(p.volumes["tls"], "tls.key")); err == nil {
				t.Errorf("%s has it", p.Name)
			}
		}
	})
	t.Run("has each of Belay's pods scraped once", func(t *testing.T) {
		monitor := m.monitors[0].Spec
		for _, workload := range []string{"scheduler", "worker", "error-worker"} {
			p, scrapes := c[workload][0], 0
			for _, endpoint := range monitor.Endpoints {
				if p.addresses[endpoint.Port] != "" && strings.Contains(p.client(t, endpoint.Port).Send(http.MethodGet, "/metrics", "").Text, "belay_") {
					scrapes++
				}
			}
			if selected := slices.Contains(monitor.Selector.Expressions[0].Values, workload); !selected || scrapes != 1 {
				t.Errorf("%s: selected %v, with %d ports that serve metrics", workload, selected, scrapes)
			}
		}
	})
}

func (c cluster) testTLS(t *testing.T) {
	server := c["nats"][0]
	conn, err := nats.Connect(server.Address, nats.UserInfo("belay", secret()["nats-password"]), nats.Timeout(time.Minute),
		nats.RootCAs(filepath.Join(server.volumes["tls"], "ca.crt")))
	must(t, err)
	defer conn.Close()
	if !conn.TLSRequired() {
		t.Error("NATS takes clients without TLS")
	}
	var state struct {
		Cluster struct {
			TLS bool `json:"tls_required"`
		}
	}
	must(t, json.Unmarshal([]byte(server.client(t, "monitor").Send(http.MethodGet, "/varz", "").Text), &state))
	if !state.Cluster.TLS {
		t.Error("NATS takes routes without TLS")
	}
	plain := redis.NewClient(&redis.Options{Addr: c["redis"][0].Address, Password: secret()["redis-password"], MaxRetries: -1})
	defer plain.Close()
	if plain.Ping(t.Context()).Err() == nil {
		t.Error("Redis takes clients without TLS")
	}
}
