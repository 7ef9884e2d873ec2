package main

import (
	"flag"
	"fmt"
	"math"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/pkg/model/item"
)

// `make compare` installs these. An engine whose program is not given is left out.
var (
	peersProgram   = flag.String("peers", "", "the `program` of the module peers, which runs the jobs on Restate and DBOS")
	restateProgram = flag.String("restate", "", "Restate's server `program`")
	n8nProgram     = flag.String("n8n", "", "n8n's `program`, which needs node on the PATH")
)

// engine is Belay or a peer, set up to sync every commit.
type engine struct {
	name, program string
	// start leaves the process that takes webhooks in the rig's front.
	start func(*rig)
	// takesExports is false for a peer in which the three writes are Go code, and which can run no other job.
	takesExports bool
	// bestWidth bounds the requests in flight, where more would only slow the engine.
	bestWidth int
}

func (e engine) runs(j job) bool { return e.takesExports || j.calls == 3 }

const orderRules = `rules:
  - {name: findable, match: {workflow: large-order}, labels: {order: "{{ $json.body.n }}", customer: "{{ $json.body.name }}"}}
  - {name: keyed, match: {workflow: large-order, host: 127.0.0.1}, retry: {tries: 5, delay: 2s}, idempotency: {safe: true}}`

func belayFleet(delay time.Duration) engine {
	return engine{name: "fleet", program: *bin, takesExports: true, bestWidth: math.MaxInt, start: func(r *rig) {
		r.delay = delay
		r.stores()
		r.worker()
		r.setRules(orderRules)
	}}
}

func belayServe() engine {
	return engine{name: "serve", program: *bin, takesExports: true, bestWidth: math.MaxInt, start: func(r *rig) {
		r.serve()
		r.setRules(orderRules)
	}}
}

func (r *rig) peer(args ...string) {
	p := must(r.Program("peer"))
	p.Command, p.Env = slices.Concat([]string{*peersProgram, "-listen", p.Address}, args), r.env
	r.front = started(p, nil)
}

// restate is run with several numbers of partitions, since the best one depends on the load.
func restate(partitions int, delay time.Duration) engine {
	return engine{name: fmt.Sprint("restate-", partitions), program: *restateProgram, bestWidth: math.MaxInt, start: func(r *rig) {
		r.delay = delay
		server, fabric, admin, service := must(r.Program("restate")), must(r.Address()), must(r.Address()), must(r.Address())
		server.Command = r.withSlowDisk([]string{*restateProgram})
		server.Env = []string{
			"RESTATE_BASE_DIR=" + r.DataDir("restate"), "RESTATE_BIND_IP=127.0.0.1", "RESTATE_LISTEN_MODE=tcp",
			"RESTATE_BIND_ADDRESS=" + fabric, "RESTATE_ADVERTISED_ADDRESS=http://" + fabric,
			"RESTATE_INGRESS__BIND_ADDRESS=" + server.Address, "RESTATE_ADMIN__BIND_ADDRESS=" + admin,
			"RESTATE_DISABLE_TELEMETRY=true", "RESTATE_LOG_FILTER=error", "RESTATE_DEFAULT_NUM_PARTITIONS=" + strconv.Itoa(partitions),
		}
		check(server.Start())
		// Restate is its own store and its own front, so the round trips that count are those between it and the code.
		r.peer("-ingress", server.Address, "-admin", admin, "-service", service, "-advertise", r.overSlowLink(service), "restate")
	}}
}

func dbos() engine {
	return engine{name: "dbos", program: *peersProgram, bestWidth: math.MaxInt, start: func(r *rig) {
		check(os.Chmod(r.Dir, 0o755))
		server := must(r.Postgres("postgres", key))
		const noSync = "-F"
		server.Command = slices.DeleteFunc(server.Command, func(argument string) bool { return argument == noSync })
		check(server.Start())
		r.peer("-postgres", fmt.Sprintf("postgres://postgres:%s@%s/postgres?pool_max_conns=16", key, server.Address), "dbos")
	}}
}

// n8n runs as one process on SQLite, with the legacy expression engine, which is its faster one.
func n8n() engine {
	return engine{name: "n8n", program: *n8nProgram, takesExports: true, bestWidth: 32, start: func(r *rig) {
		p := must(r.Program("n8n"))
		p.Command = []string{*n8nProgram, "start"}
		p.Env = append([]string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + r.Dir, "N8N_USER_FOLDER=" + filepath.Join(r.Dir, "n8n"), "N8N_EXPRESSION_ENGINE=legacy",
			"N8N_LISTEN_ADDRESS=127.0.0.1", "N8N_PORT=" + fleet.Port(p.Address), "N8N_RUNNERS_BROKER_PORT=" + fleet.Port(must(r.Address())),
			"N8N_SECURE_COOKIE=false", "GENERIC_TIMEZONE=UTC", "NODE_FUNCTION_ALLOW_BUILTIN=crypto",
			// It is kept from calling out.
			"N8N_DIAGNOSTICS_ENABLED=false", "N8N_VERSION_NOTIFICATIONS_ENABLED=false", "N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED=false",
			"N8N_TEMPLATES_ENABLED=false", "N8N_DYNAMIC_BANNERS_ENABLED=false", "N8N_LICENSE_AUTO_RENEW_ENABLED=false",
			"N8N_COMMUNITY_PACKAGES_ENABLED=false", "N8N_DISABLED_MODULES=mcp-registry,community-packages,instance-ai,insights",
		}, r.env...)
		r.front = started(p, nil)
		await("n8n", func() bool { return strings.Contains(p.LogTail(), "Editor is now accessible") })
		r.key = r.makeN8nKey()
	}}
}

func (r *rig) makeN8nKey() string {
	r.client.Jar = must(cookiejar.New(nil))
	defer func() { r.client.Jar = nil }()
	rest := func(method, path, body string) item.Value {
		return item.At(must(item.Parse(r.ask(method, "/rest/"+path, body))), "data")
	}
	rest(http.MethodPost, "owner/setup", `{"email":"owner@example.com","firstName":"Bench","lastName":"Owner","password":"Bench-owner-1"}`)
	scopes := item.JSON(rest(http.MethodGet, "api-keys/scopes", ""))
	return item.Text(item.At(rest(http.MethodPost, "api-keys", `{"label":"bench","expiresAt":null,"scopes":`+scopes+`}`), "rawApiKey"))
}
