// Otlpsink takes OTLP over HTTP and throws it away, so that a benchmark measures
// what tracing costs Belay and not a collector. Belay's own metrics count the spans.
package main

import (
	"flag"
	"io"
	"log"
	"net/http"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:4318", "the `address` to listen on")
	flag.Parse()
	log.Fatal(http.ListenAndServe(*listen, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
	})))
}
