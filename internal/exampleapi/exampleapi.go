// Package exampleapi stands in for the services that the example workflows call.
// What is asked for decides whether a call fails, so every outcome can be had at will.
// A service can also be given trouble, which lasts until it is taken away.
package exampleapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Where the example workflows expect the API, and its mail server.
const (
	Address     = "127.0.0.1:8765"
	MailAddress = "127.0.0.1:8766"
)

// API is the handler. The zero value is ready.
type API struct {
	// Log, if set, gets a line for each thing that a service has done.
	Log io.Writer

	mu   sync.Mutex
	seen map[string]int
	chat []string
	// troubles are by service, and answered by idempotency key.
	troubles map[string]trouble
	answered map[string]answer
}

// lock also makes the zero value's maps.
func (a *API) lock() {
	a.mu.Lock()
	if a.seen == nil {
		a.seen, a.troubles, a.answered = map[string]int{}, map[string]trouble{}, map[string]answer{}
	}
}

func (a *API) logf(format string, args ...any) {
	if a.Log != nil {
		fmt.Fprintf(a.Log, format+"\n", args...)
	}
}

func (a *API) say(text string) {
	a.chat = append(a.chat, text)
	a.logf("chat: %s", strings.ReplaceAll(text, "\n", "\nchat: "))
}

// Chat returns the messages that were posted to /chat, and a line for each refund.
func (a *API) Chat() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.chat)
}

// request holds the fields of all the bodies that the examples send.
type request struct {
	To, Recipient, Email, Text, Charge string
	Order, Amount                      json.Number

	Personalizations []struct{ To []struct{ Email string } }
	Destination      struct{ ToAddresses []string }
	Messages         []message

	service, authorization, idempotencyKey string
}

type answer map[string]any

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if service, found := strings.CutPrefix(r.URL.Path, "/trouble/"); found {
		a.setTrouble(w, r, service)
		return
	}
	var body request
	_ = json.NewDecoder(io.LimitReader(r.Body, 1<<20)).Decode(&body) // a GET has none
	body.authorization, body.idempotencyKey = r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key")
	status, result := a.call(r, body)
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	if result == nil {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, http.StatusText(status))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result)
}

// call finds the service by its host, such as payments.example, or else by the start of the path.
// Calls to such a host arrive when this API is the caller's proxy.
func (a *API) call(r *http.Request, body request) (int, answer) {
	a.lock()
	defer a.mu.Unlock()
	respond := a.shop
	service, ofShop := strings.CutSuffix(r.Host, ".example")
	if !ofShop {
		respond = a.answer
		service, _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	}
	if a.troubles[service] == down {
		a.logf("%s: answered 503", service)
		return http.StatusServiceUnavailable, nil
	}
	body.service = service
	status, result := respond(r.Method+" "+r.URL.Path, body)
	if a.troubles[service] == drop {
		panic(http.ErrAbortHandler) // this is how a handler closes its connection
	}
	return status, result
}

func (a *API) answer(route string, body request) (int, answer) {
	a.seen[route+body.Email]++
	calls := a.seen[route+body.Email]

	switch {
	case route == "GET /activity/down", route == "GET /activity/busy" && calls%3 != 0:
		return http.StatusServiceUnavailable, nil
	case strings.HasPrefix(route, "GET /activity/"):
		return http.StatusOK, answer{"resolved": 31, "open": 4}

	case strings.HasSuffix(body.To, "-down@example.com"), body.Recipient == "both-down@example.com":
		return http.StatusServiceUnavailable, nil
	case route == "POST /mail":
		a.logf("mail: sent to %s", body.To)
		return http.StatusOK, answer{"sent": true}
	case route == "POST /primary/mail":
		return http.StatusOK, answer{"provider": "primary"}
	case route == "POST /backup/mail":
		return http.StatusOK, answer{"provider": "backup"}

	case route == "POST /contacts" && !strings.Contains(body.Email, "@"):
		return http.StatusUnprocessableEntity, nil
	case route == "POST /contacts" && body.Email == "throttled@example.com" && calls%2 != 0:
		return http.StatusTooManyRequests, nil
	case route == "POST /contacts":
		a.logf("contacts: created %s", body.Email)
		return http.StatusOK, answer{"id": "contact-" + body.Email, "email": body.Email}
	case route == "POST /rejects":
		return http.StatusOK, answer{"email": body.Email}

	case route == "POST /sendgrid/v3/mail/send":
		return sendGrid(body)
	case route == "POST /ses/v2/email/outbound-emails":
		return ses(body)
	case route == "POST /slack/chat.postMessage":
		a.say(body.Text)
		return http.StatusOK, answer{"ok": true}

	case route == "POST /model/chat/completions":
		return a.model(body.Messages)
	case route == "POST /refunds":
		a.say("Order " + body.Order.String() + " was refunded.")
		return http.StatusOK, answer{"refund": calls, "order": body.Order.String()}

	case route == "POST /chat":
		a.say(body.Text)
		return http.StatusOK, answer{"posted": body.Text}
	}
	return http.StatusNotFound, nil
}

func sendGrid(body request) (int, answer) {
	switch {
	case !strings.HasPrefix(body.authorization, "Bearer made-up"):
		return http.StatusUnauthorized, nil
	case len(body.Personalizations) == 0 || len(body.Personalizations[0].To) == 0:
		return http.StatusBadRequest, nil
	case strings.HasSuffix(body.Personalizations[0].To[0].Email, "-down@example.com"):
		return http.StatusServiceUnavailable, nil
	}
	return http.StatusAccepted, nil
}

func ses(body request) (int, answer) {
	switch {
	case !strings.Contains(body.authorization, "/ses/aws4_request, "):
		return http.StatusForbidden, nil
	case slices.Contains(body.Destination.ToAddresses, "both-down@example.com"):
		return http.StatusServiceUnavailable, nil
	}
	return http.StatusOK, answer{"MessageId": "made-up"}
}
