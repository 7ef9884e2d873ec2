package delegate_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/server"
)

// standIn is n8n's API, with helpers that run a function in place of their node.
type standIn struct {
	url string
	// run gets a call's body. It returns the node's outputs, each a JSON list of objects, or else why it failed.
	// Unless takesAll is set, it gets the items of a call one by one, as most nodes go through theirs.
	run      func(body item.Value) (outputs []string, failure string)
	takesAll bool
	// mostItems, if set, is how many fit in a call.
	mostItems int
	// loseAnswers has each call hung up on once its execution has ended.
	loseAnswers bool
	// otherRuns goes before the node's own in the record of a failed execution.
	otherRuns string
	// statusWhileDown is 502 unless it is set.
	statusWhileDown int

	mu         sync.Mutex
	down       bool
	turnedAway int
	serial     int
	workflows  []*item.Object
	executions []*item.Object
	token      string
	calls      []item.Value
	// questions get a function for each call that waits, which ends its execution and returns its wake URL.
	questions chan func() string
}

func parse(text string) item.Value {
	value, err := item.Parse(text)
	if err != nil {
		panic(fmt.Errorf("%w in %s", err, text))
	}
	return value
}

func itemsOf(body item.Value) item.Array {
	return item.AsArray(item.AsArray(item.At(body, "inputs"))[0])
}

// firstOf returns the JSON of a call's first item.
func firstOf(body item.Value) *item.Object {
	return item.AsObject(item.At(itemsOf(body)[0], "json"))
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{run: func(body item.Value) ([]string, string) { return []string{"[" + item.JSON(firstOf(body)) + "]"}, "" }}
	s.questions = make(chan func() string, 10)
	mux := http.NewServeMux()
	for pattern, handle := range s.routes() {
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v1", 1), func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			given, _ := item.Parse(string(body))
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.down {
				s.turnedAway++
				w.WriteHeader(cmp.Or(s.statusWhileDown, http.StatusBadGateway))
			} else if answer := handle(r, item.AsObject(given)); answer != nil {
				_, _ = w.Write(item.AppendJSON(nil, answer))
			} else {
				w.WriteHeader(http.StatusNotFound)
			}
		})
	}
	mux.HandleFunc("POST /webhook/{path}", s.serveHelper)
	listening := httptest.NewServer(mux)
	t.Cleanup(listening.Close)
	s.url = listening.URL
	return s
}

func page(rows []*item.Object, wanted func(*item.Object) bool) *item.Object {
	data := item.Array{}
	for _, row := range slices.Backward(rows) {
		if wanted(row) {
			data = append(data, row)
		}
	}
	return item.NewObject(1).Set("data", data)
}

func find(rows []*item.Object, r *http.Request) *item.Object {
	if at := slices.IndexFunc(rows, func(row *item.Object) bool { return row.Text("id") == r.PathValue("id") }); at >= 0 {
		return rows[at]
	}
	return nil
}

func (s *standIn) routes() map[string]func(*http.Request, *item.Object) *item.Object {
	return map[string]func(*http.Request, *item.Object) *item.Object{
		"GET /credentials": func(*http.Request, *item.Object) *item.Object { return page(nil, nil) },
		"POST /credentials": func(_ *http.Request, given *item.Object) *item.Object {
			s.token = item.Text(item.At(given, "data", "value"))
			return given.SetText("id", "c")
		},
		"GET /workflows": func(r *http.Request, _ *item.Object) *item.Object {
			return page(s.workflows, func(w *item.Object) bool { return strings.Contains(w.Text("name"), r.FormValue("name")) })
		},
		"POST /workflows":     func(_ *http.Request, given *item.Object) *item.Object { return s.add(given) },
		"GET /workflows/{id}": func(r *http.Request, _ *item.Object) *item.Object { return find(s.workflows, r) },
		"POST /workflows/{id}/{action}": func(r *http.Request, _ *item.Object) *item.Object {
			return find(s.workflows, r).Set("active", item.Bool(r.PathValue("action") == "activate"))
		},
		"DELETE /workflows/{id}": func(r *http.Request, _ *item.Object) *item.Object {
			found := find(s.workflows, r)
			s.workflows = slices.DeleteFunc(s.workflows, func(w *item.Object) bool { return w == found })
			return found
		},
		"GET /executions": func(r *http.Request, _ *item.Object) *item.Object {
			return page(s.executions, func(e *item.Object) bool {
				status, wanted := e.Text("status"), r.FormValue("status")
				return e.Text("workflowId") == r.FormValue("workflowId") && (status == wanted || wanted == "" && status != "running")
			})
		},
		"DELETE /executions/{id}": func(r *http.Request, _ *item.Object) *item.Object {
			found := find(s.executions, r)
			s.executions = slices.DeleteFunc(s.executions, func(e *item.Object) bool { return e == found })
			return found
		},
		"GET /executions/{id}": func(r *http.Request, _ *item.Object) *item.Object { return find(s.executions, r) },
	}
}

func (s *standIn) add(w *item.Object) *item.Object {
	s.serial++
	s.workflows = append(s.workflows, w.SetText("id", strconv.Itoa(s.serial)).SetText("createdAt", time.Now().Format(time.RFC3339Nano)))
	return w
}

func (s *standIn) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// sent returns the names in each call's items, joined by a plus.
func (s *standIn) sent() string {
	var calls []string
	s.with(func() {
		for _, body := range s.calls {
			var names []string
			for _, it := range itemsOf(body) {
				names = append(names, item.Text(item.At(it, "json", "name")))
			}
			calls = append(calls, strings.Join(names, "+"))
		}
	})
	return strings.Join(calls, " ")
}

func (s *standIn) count() (all, active int) {
	s.with(func() {
		for _, w := range s.workflows {
			if all++; item.Truthy(w.Get("active")) {
				active++
			}
		}
	})
	return all, active
}

func (s *standIn) serve(t *testing.T) testbed.Served {
	return testbed.Serve(t, func(o *server.Options) { o.N8N.URL, o.N8N.APIKey, o.N8N.Calls = s.url, "key", 2 })
}
