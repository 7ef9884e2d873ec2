// Peers serves the benchmark's three writes on another durable engine, for the bench command to measure.
// It is a module of its own, so that Belay does not depend on those engines.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
)

type order struct {
	N        int64           `json:"n"`
	Upstream string          `json:"upstream,omitempty"`
	Lines    json.RawMessage `json:"lines,omitempty"`
}

// runner makes the three writes for one order and returns the last answer.
type runner func(context.Context, order) (string, error)

var (
	listen = flag.String("listen", "", "the `address` to serve on")
	client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}
)

func main() {
	flag.Parse()
	start := map[string]func() runner{"dbos": onDBOS, "restate": onRestate}[flag.Arg(0)]
	if start == nil {
		log.Fatal("name dbos or restate")
	}
	run := start()
	log.Fatal(http.ListenAndServe(*listen, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var o order
		var answer string
		err := json.NewDecoder(r.Body).Decode(&o)
		if err == nil {
			answer, err = run(r.Context(), o)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(w, `{"n":%d,"check":%q}`, o.N, answer)
	})))
}

// threeWrites makes each write as a step of the engine. As in the workflows, the first and the last carry the order's lines.
func threeWrites(o order, step func(write func() (string, error)) (string, error)) (answer string, err error) {
	whole := order{N: o.N, Lines: o.Lines}
	for _, body := range []order{whole, {N: o.N}, whole} {
		answer, err = step(func() (string, error) {
			checked, err := post[struct{ Check string }](o.Upstream+"/ok", body)
			return checked.Check, err
		})
		if err != nil {
			return "", err
		}
	}
	return answer, nil
}

func post[Answer, Body any](url string, body Body) (answer Answer, err error) {
	request := must(http.NewRequest(http.MethodPost, url, bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Content-Type", "application/json")
	if request.URL.Scheme == "https" {
		request.Header.Set("Authorization", "Bearer made-up-shop-token")
	}
	response, err := client.Do(request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return answer, fmt.Errorf("%s answered %d: %s", url, response.StatusCode, text)
	}
	err = json.Unmarshal(text, &answer)
	return answer, err
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
