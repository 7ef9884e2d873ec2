package main

import (
	"crypto/tls"
	"embed"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/pkg/model/item"
)

//go:embed workflows
var workflows embed.FS

// job is a workflow of the folder workflows, and how it is called.
type job struct {
	workflow string
	// width is the number of requests in flight.
	width int
	// calls is how many successful calls each run owes the API.
	calls int64
	// more is added to each request's JSON.
	more string
	// secure jobs call the API over TLS, with a credential.
	secure bool
	// fails says that each run must end in an error.
	fails bool
}

func (j job) String() string { return fmt.Sprintf("%s, %d in flight", j.workflow, j.width) }

const shopToken = "Bearer made-up-shop-token"

// shop is the API that jobs call. /ok succeeds, and any other path is down.
type shop struct {
	plain, secure *httptest.Server
	// authority is the file that an engine must trust for secure.
	authority string
	calls     atomic.Int64
}

func openShop(dir string) *shop {
	certificate, key, err := fleet.Certificate("shop")
	check(err)
	s := &shop{authority: filepath.Join(dir, "shop.crt")}
	check(os.WriteFile(s.authority, certificate, 0o600))
	s.plain, s.secure = httptest.NewServer(s), httptest.NewUnstartedServer(s)
	s.secure.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))}}
	// A client may drop a connection that it opened and then did not need.
	s.secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.secure.StartTLS()
	return s
}

func (s *shop) close() {
	s.plain.Close()
	s.secure.Close()
}

func (s *shop) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	switch {
	case request.TLS != nil && request.Header.Get("Authorization") != shopToken:
		w.WriteHeader(http.StatusUnauthorized)
	case request.URL.Path != "/ok":
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		s.calls.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"check":"ADA"}`)
	}
}

func (s *shop) urlFor(j job) string {
	if j.secure {
		return s.secure.URL
	}
	return s.plain.URL
}

// install publishes a job's workflow through the API that Belay and n8n share, and returns its webhook's path.
func (r *rig) install(j job, upstream string) string {
	path := fmt.Sprint(j.workflow, "-", j.width)
	fill := []string{"@UPSTREAM@", upstream, "@PATH@", path}
	publish := func(name string) string {
		export := must(workflows.ReadFile("workflows/" + name + ".json"))
		return r.publish(strings.NewReplacer(fill...).Replace(string(export)))
	}
	if j.fails {
		fill = append(fill, "@ID:handler@", publish("handler"))
	}
	if j.secure {
		created := r.ask(http.MethodPost, "/api/v1/credentials",
			fmt.Sprintf(`{"name":"Shop","type":"httpHeaderAuth","data":{"name":"Authorization","value":%q}}`, shopToken))
		fill = append(fill, "@CREDENTIAL@", item.Text(item.At(must(item.Parse(created)), "id")))
	}
	publish(j.workflow)
	return path
}

// drive calls a webhook in a closed loop, checks every answer, and returns the executions a second.
// The time ends when the last call that the executions owe has reached the shop.
func (r *rig) drive(j job, path string, api *shop, length time.Duration) float64 {
	api.calls.Store(0)
	var executions, refusals atomic.Int64
	began := time.Now()
	r.loop(j.width, func() bool {
		n := r.orders.Add(1)
		status, answer := r.send(http.MethodPost, "http://"+r.front.Address+"/webhook/"+path,
			fmt.Sprintf(`{"n":%d,"name":"ada","upstream":%q%s}`, n, api.urlFor(j), j.more))
		if status == http.StatusTooManyRequests { // it was not accepted, and the time that it took counts against the engine
			refusals.Add(1)
			return time.Since(began) < length
		}
		executions.Add(1)
		right := status == http.StatusOK && strings.TrimSpace(answer) == fmt.Sprintf(`{"n":%d,"check":"ADA"}`, n)
		if j.fails {
			right = status == http.StatusInternalServerError
		}
		if !right {
			panic(fmt.Sprintf("%v: the wrong answer to request %d: %d %.300s", j, n, status, answer))
		}
		return time.Since(began) < length
	})
	if refusals.Load() > 0 {
		fmt.Printf("%v: %s refused %d requests with 429\n", j, r.front.Name, refusals.Load())
	}
	owed := executions.Load() * j.calls
	await("the calls that are owed", func() bool { return api.calls.Load() >= owed })
	if api.calls.Load() != owed {
		panic(fmt.Sprintf("%v: %d calls, where %d were owed", j, api.calls.Load(), owed))
	}
	return float64(executions.Load()) / time.Since(began).Seconds()
}

// list returns a JSON member that holds count elements.
func list(name string, count int, element func(i int) string) string {
	elements := make([]string, count)
	for i := range elements {
		elements[i] = element(i)
	}
	return fmt.Sprintf(`,%q:[%s]`, name, strings.Join(elements, ","))
}

// batchRows has 1,000 rows, of which the dearest is Ada's.
func batchRows() string {
	return list("rows", 1000, func(i int) string {
		if i == 500 {
			return `{"id":-1,"name":"ada","price":1000,"quantity":9}`
		}
		return fmt.Sprintf(`{"id":%d,"name":"item %d","price":%d.5,"quantity":%d}`, i, i, i%40, i%7)
	})
}

// orderLines makes an order 20 KB long.
func orderLines() string {
	return list("lines", 100, func(i int) string {
		return fmt.Sprintf(`{"sku":"SKU-%06d","title":"Climbing rope, dry treated, %d m, in colour %d","price":%d.95,"quantity":%d,`+
			`"tax":{"rate":0.19,"code":"standard"},"warehouse":"north-%d","tags":["outdoor","rope","lot-%d"]}`,
			i*7919, 30+i%5*10, i%12, 20+i*13%180, 1+i%4, i%3, i*31)
	})
}
