// Api stands in for the services that the example workflows call, so that they run offline.
// It prints what the services do to standard output, and each request to standard error.
package main

import (
	"cmp"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/belay-engine/belay/internal/exampleapi"
)

func main() {
	if len(os.Args) > 1 {
		log.Fatal("this takes no arguments; EXAMPLE_API_LISTEN and EXAMPLE_MAIL_LISTEN set its addresses")
	}
	api := &exampleapi.API{Log: os.Stdout}
	mail, err := net.Listen("tcp", cmp.Or(os.Getenv("EXAMPLE_MAIL_LISTEN"), exampleapi.MailAddress))
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(api.ServeMail(mail)) }()
	server := &http.Server{
		Addr: cmp.Or(os.Getenv("EXAMPLE_API_LISTEN"), exampleapi.Address), ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			log.Println(r.Method, r.URL.EscapedPath(), r.Header.Get("Idempotency-Key"))
			api.ServeHTTP(w, r)
		}),
	}
	log.Printf("the examples' API listens on http://%s, and takes mail on %s", server.Addr, mail.Addr())
	log.Fatal(server.ListenAndServe())
}
