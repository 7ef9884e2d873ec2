// Package exampleapi stands in for the services that the example workflows call.
// What is asked for decides whether a call fails, so every outcome can be had at will.
package exampleapi

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Address is where the example workflows expect the API.
const Address = "127.0.0.1:8765"

// API is the handler. The zero value is ready.
type API struct {
	mu   sync.Mutex
	seen map[string]int
	chat []string
}

// Chat returns the messages that were posted to /chat, and a line for each refund.
func (a *API) Chat() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.chat)
}

// request holds the fields of all the bodies that the examples send.
type request struct {
	To, Recipient, Email, Text, Order string

	Personalizations []struct{ To []struct{ Email string } }
	Destination      struct{ ToAddresses []string }
	Messages         []message
	authorization    string
}

type answer map[string]any

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body request
	_ = json.NewDecoder(io.LimitReader(r.Body, 1<<20)).Decode(&body) // a GET has none
	body.authorization = r.Header.Get("Authorization")
	status, result := a.answer(r.Method+" "+r.URL.Path, body)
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

func (a *API) answer(route string, body request) (int, answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.seen == nil {
		a.seen = map[string]int{}
	}
	a.seen[route+body.Email]++
	calls := a.seen[route+body.Email]

	switch {
	case route == "GET /activity/down", route == "GET /activity/busy" && calls%3 != 0:
		return http.StatusServiceUnavailable, nil
	case strings.HasPrefix(route, "GET /activity/"):
		return http.StatusOK, answer{"resolved": 31, "open": 4}

	case strings.HasSuffix(body.To, "-down@example.com"), body.Recipient == "both-down@example.com":
		return http.StatusServiceUnavailable, nil
	case route == "POST /primary/mail":
		return http.StatusOK, answer{"provider": "primary"}
	case route == "POST /backup/mail":
		return http.StatusOK, answer{"provider": "backup"}

	case route == "POST /contacts" && !strings.Contains(body.Email, "@"):
		return http.StatusUnprocessableEntity, nil
	case route == "POST /contacts" && body.Email == "throttled@example.com" && calls%2 != 0:
		return http.StatusTooManyRequests, nil
	case route == "POST /contacts":
		return http.StatusOK, answer{"id": "contact-" + body.Email, "email": body.Email}
	case route == "POST /rejects":
		return http.StatusOK, answer{"email": body.Email}

	case route == "POST /sendgrid/v3/mail/send":
		return sendGrid(body)
	case route == "POST /ses/v2/email/outbound-emails":
		return ses(body)
	case route == "POST /slack/chat.postMessage":
		a.chat = append(a.chat, body.Text)
		return http.StatusOK, answer{"ok": true}

	case route == "POST /model/chat/completions":
		return a.model(body.Messages)
	case route == "POST /refunds":
		a.chat = append(a.chat, "Order "+body.Order+" was refunded.")
		return http.StatusOK, answer{"refund": calls, "order": body.Order}

	case route == "POST /chat":
		a.chat = append(a.chat, body.Text)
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
