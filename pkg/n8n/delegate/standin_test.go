package delegate_test

import (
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
	run func(body item.Value) (outputs []string, failure string)
	// otherRuns goes before the node's own in the record of a failed execution.
	otherRuns string

	mu         sync.Mutex
	down       bool
	turnedAway int
	serial     int
	workflows  []*item.Object
	executions []*item.Object
	token      string
	calls      []item.Value
}

func parse(text string) item.Value {
	value, err := item.Parse(text)
	if err != nil {
		panic(fmt.Errorf("%w in %s", err, text))
	}
	return value
}

// firstOf returns the JSON of a call's first item.
func firstOf(body item.Value) *item.Object {
	return item.AsObject(item.At(item.AsArray(item.AsArray(item.At(body, "inputs"))[0])[0], "json"))
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{run: func(body item.Value) ([]string, string) { return []string{"[" + item.JSON(firstOf(body)) + "]"}, "" }}
	mux := http.NewServeMux()
	for pattern, handle := range s.routes() {
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v1", 1), func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			given, _ := item.Parse(string(body))
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.down {
				s.turnedAway++
				w.WriteHeader(http.StatusBadGateway)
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
			return page(s.executions, func(e *item.Object) bool { return e.Text("workflowId") == r.FormValue("workflowId") })
		},
		"GET /executions/{id}": func(r *http.Request, _ *item.Object) *item.Object { return find(s.executions, r) },
	}
}

func (s *standIn) add(w *item.Object) *item.Object {
	s.serial++
	s.workflows = append(s.workflows, w.SetText("id", strconv.Itoa(s.serial)).SetText("createdAt", time.Now().Format(time.RFC3339Nano)))
	return w
}

func (s *standIn) serveHelper(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	body, helperID := parse(string(text)), ""
	s.with(func() {
		for _, candidate := range s.workflows {
			if item.Truthy(candidate.Get("active")) && strings.Contains(item.JSON(candidate), r.PathValue("path")) && r.Header.Get("Belay-Token") == s.token {
				helperID, s.calls = candidate.Text("id"), append(s.calls, body)
				return
			}
		}
	})
	if helperID == "" {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	outputs, failure := s.run(body)
	if failure != "" {
		s.with(func() {
			s.executions = append(s.executions, item.AsObject(parse(fmt.Sprintf(`{"id":"%d","workflowId":%q,"data":{"resultData":{"runData":{
				"Belay call":[{"data":{"main":[[{"json":{"headers":{"belay-call":%q}}}]]}}],%s"App":[{"error":{"message":%q,"httpCode":"503"}}]}}}}`,
				len(s.executions), helperID, r.Header.Get("Belay-Call"), s.otherRuns, failure))))
		})
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	fmt.Fprintf(w, `{"items":[{"json":{"outputs":%d}}`, len(outputs))
	for output, items := range outputs {
		for _, json := range item.AsArray(parse(items)) {
			fmt.Fprintf(w, `,{"json":{"output":%d,"json":%s,"pairedItem":{"item":%s}}}`, output, item.JSON(json), item.JSON(item.At(json, "from")))
		}
	}
	fmt.Fprint(w, "]}")
}

func (s *standIn) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// sent returns the name in each call's first item.
func (s *standIn) sent() (names string) {
	s.with(func() {
		for _, body := range s.calls {
			names += firstOf(body).Text("name") + " "
		}
	})
	return strings.TrimSpace(names)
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
