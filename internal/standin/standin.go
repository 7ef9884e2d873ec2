// Package standin is a third-party API on loopback that logs every call. It
// speaks the paths that the conformance cases use:
//
//	/echo                       200 with the method, query and body
//	/status/CODE                CODE with an empty body
//	/reply?status=&type=&body=  that answer; h_NAME=VALUE adds a header
//	/flaky/N                    503 for the first N like calls, then echo; ?status=, ?after= and ?fail= vary it
//	/drop/N                     hangs up on the first N like calls, then echo
//	/slow/MS                    echo after that long
//	/redirect/CODE              CODE with a Location of /echo
//	/pages/N?page=P             page P of N, with a link to the next
//	/model/SCRIPT/...           a scripted chat model; see ModelPath
package standin

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Call is one request that the API received.
type Call struct {
	// Request holds method, path, query, headers and body.
	Request *item.Object
	// Prompt is the whole body of a request to the model, of which Request has a summary.
	Prompt         *item.Object
	IdempotencyKey string
	At             time.Time
}

// Query returns one of the call's query parameters.
func (c Call) Query(name string) string { return item.Text(item.At(c.Request, "query", name)) }

// API is the handler. The zero value is ready.
type API struct {
	// Intercept, if set, sees each call after it is logged, and reports whether it has answered.
	Intercept func(http.ResponseWriter, *http.Request, Call) bool

	mu    sync.Mutex
	calls []Call
	alike map[string]int
}

// Calls returns the calls so far, in the order in which they came.
func (a *API) Calls() []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls)
}

// log returns how many like calls came before.
func (a *API) log(call Call) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.alike == nil {
		a.alike = map[string]int{}
	}
	text := item.JSON(call.Request)
	a.calls = append(a.calls, call)
	a.alike[text]++
	return a.alike[text] - 1
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := Call{Request: describe(r), IdempotencyKey: r.Header.Get("Idempotency-Key"), At: time.Now()}
	kind, argument, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	model := modelRequest{item.AsObject(call.Request.Get("body"))}
	if kind == "model" {
		call.Prompt = model.Object
		model.summarize(call.Request)
	}
	earlier := a.log(call)
	if a.Intercept != nil && a.Intercept(w, r, call) {
		return
	}
	number := func(texts ...string) int {
		n, _ := strconv.Atoi(cmp.Or(texts...))
		return n
	}
	w.Header()["Date"] = nil
	switch {
	case kind == "model":
		model.answer(w, r, argument, earlier)
	case kind == "status":
		w.WriteHeader(number(argument))
	case kind == "reply":
		for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
			if header, ok := strings.CutPrefix(name, "h_"); ok {
				w.Header().Set(header, call.Query(name))
			}
		}
		w.Header().Set("Content-Type", cmp.Or(call.Query("type"), "application/json"))
		w.WriteHeader(number(call.Query("status"), "200"))
		_, _ = io.WriteString(w, call.Query("body"))
	case kind == "flaky" && earlier < number(call.Query("fail"), argument):
		if after := call.Query("after"); after != "" {
			w.Header().Set("Retry-After", after)
		}
		w.WriteHeader(number(call.Query("status"), "503"))
	case kind == "drop" && earlier < number(argument):
		panic(http.ErrAbortHandler)
	case kind == "redirect":
		w.Header().Set("Location", mountPoint(r)+"/echo")
		w.WriteHeader(number(argument))
	case kind == "pages":
		send(w, page(r, number(call.Query("page"), "1"), number(argument)))
	default:
		if kind == "slow" {
			pause(r, time.Duration(number(argument))*time.Millisecond)
		}
		send(w, item.NewObject(3).SetText("method", r.Method).Set("query", call.Request.Get("query")).Set("body", call.Request.Get("body")))
	}
}

func pause(r *http.Request, length time.Duration) {
	select {
	case <-time.After(length):
	case <-r.Context().Done():
	}
}

// mountPoint is what http.StripPrefix took off the request's path, if anything.
func mountPoint(r *http.Request) string {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	return strings.TrimSuffix(path, r.URL.EscapedPath())
}

func page(r *http.Request, number, last int) item.Value {
	var next item.Value = item.Null{}
	if number < last {
		next = item.String(fmt.Sprintf("http://%s%s?page=%d", r.Host, mountPoint(r)+r.URL.Path, number+1))
	}
	rows := item.Array{item.Number(number * 10), item.Number(number*10 + 1)}
	return item.NewObject(3).Set("page", item.Number(number)).Set("rows", rows).Set("next", next)
}

func send(w http.ResponseWriter, body item.Value) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(item.AppendJSON(nil, body))
}
