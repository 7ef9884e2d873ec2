package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/store/deadletter"
	"github.com/belay-engine/belay/pkg/store/history"
)

// buildWithin is how long a page may wait for the stores, or for an index that is being rebuilt.
const buildWithin = 20 * time.Second

// page is what a template is given. Data is the view that its template expects.
type page struct {
	Section, Title string
	// Live pages refresh themselves.
	Live bool
	Data any

	template string
	// redirect, if set, is the address to go to in place of a template.
	redirect string
	Caller   access.Caller
	Token    string
	url      *url.URL
}

type builder func(*http.Request) (page, error)

// CanOperate and CanAdminister only hide buttons. The API does the refusing.
func (p page) CanOperate() bool    { return p.Caller.Role.Allows(access.Operate) }
func (p page) CanAdminister() bool { return p.Caller.Role.Allows(access.Administer) }

// Param returns a parameter of the page's address.
func (p page) Param(name string) string { return p.url.Query().Get(name) }

// With returns the page's address with parameters, given as names and values in turn, replaced.
func (p page) With(parameters ...any) string {
	query := p.url.Query()
	for pair := range slices.Chunk(parameters, 2) {
		name, value := fmt.Sprint(pair[0]), fmt.Sprint(pair[1])
		if query.Set(name, value); value == "" {
			query.Del(name)
		}
	}
	return "?" + query.Encode()
}

// Filtered reports whether the address narrows a list.
func (p page) Filtered() bool { return p.With("after", "", "groups", "") != "?" }

func (c *console) show(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), buildWithin)
		defer cancel()
		session := sessionOf(r)
		caller, err := c.Keys.Resume(ctx, session, time.Now())
		if errors.Is(err, access.ErrUnknown) {
			c.askForKey(w, signInForm{Next: r.URL.RequestURI()})
			return
		}
		var p page
		if err == nil {
			p, err = build(r.WithContext(access.WithCaller(ctx, caller)))
		}
		if p.redirect != "" {
			http.Redirect(w, r, p.redirect, http.StatusSeeOther)
			return
		}
		status := http.StatusOK
		if err != nil {
			status = statusOf(err)
			p = page{template: "problem", Title: http.StatusText(status), Data: err.Error(), Live: status == http.StatusServiceUnavailable}
		}
		p.Caller, p.Token, p.url = caller, c.Keys.Token(session), r.URL
		c.render(w, status, p.template, p)
	}
}

func notFound(message string) error {
	return &client.Error{Status: http.StatusNotFound, Message: message}
}

func badAddress(format string, args ...any) error {
	return &client.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func missing(*http.Request) (page, error) { return page{}, notFound("there is no such page") }

// statusOf takes an error of no known kind to be a store's.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status
	}
	if errors.Is(err, history.ErrNotFound) || errors.Is(err, catalog.ErrNotFound) || errors.Is(err, deadletter.ErrNoLetter) {
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}

func (c *console) render(w http.ResponseWriter, status int, name string, data any) {
	var html bytes.Buffer
	if err := c.templates.ExecuteTemplate(&html, name, data); err != nil {
		slog.Error("a console page cannot be drawn", "page", name, "error", err)
		http.Error(w, "The page cannot be drawn; the scheduler's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser has left
}
