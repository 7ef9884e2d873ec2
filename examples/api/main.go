// Api stands in for the services that the example workflows call, so that they run offline.
package main

import (
	"log"
	"net/http"
	"time"

	"github.com/belay-engine/belay/internal/exampleapi"
)

func main() {
	api := &exampleapi.API{}
	server := &http.Server{
		Addr: exampleapi.Address, ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			log.Println(r.Method, r.URL.EscapedPath(), r.Header.Get("Idempotency-Key"))
			api.ServeHTTP(w, r)
		}),
	}
	log.Printf("the examples' API listens on http://%s", server.Addr)
	log.Fatal(server.ListenAndServe())
}
