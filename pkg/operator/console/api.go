package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/access"
)

const apiRoot = home + "api/"

// forward passes a page's request for a change to the API, in the name of the session's key.
func (c *console) forward(w http.ResponseWriter, r *http.Request) {
	session := sessionOf(r)
	caller, err := c.Keys.Resume(r.Context(), session, time.Now())
	switch {
	case errors.Is(err, access.ErrUnknown):
		http.Error(w, "The session has ended. Reload the page to sign in.", http.StatusUnauthorized)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case !c.Keys.HasToken(session, r.Header.Get(tokenHeader)):
		http.Error(w, "The page belongs to another session. Reload it.", http.StatusForbidden)
	default:
		r = r.Clone(access.WithCaller(r.Context(), caller))
		r.URL.Path = strings.Replace(r.URL.Path, apiRoot, client.Prefix+"/", 1)
		r.URL.RawPath = strings.Replace(r.URL.RawPath, apiRoot, client.Prefix+"/", 1)
		c.API.ServeHTTP(w, r)
	}
}

// ask reads from the API within the process, as the page's caller.
func ask[T any](c *console, r *http.Request, path string) (body T, err error) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, client.Prefix+path, http.NoBody)
	if err != nil {
		return body, err
	}
	answer := &recording{header: http.Header{}}
	if c.API.ServeHTTP(answer, request); answer.status != http.StatusOK {
		refusal := &client.Error{Status: answer.status}
		return body, errors.Join(refusal, json.Unmarshal(answer.Bytes(), refusal))
	}
	return body, json.Unmarshal(answer.Bytes(), &body)
}

// askPage reads a page of one of the API's lists. It words a refused cursor as the address's `after`, which is where people see it.
func askPage[Row any](c *console, r *http.Request, path string, limit int, after string) (client.Page[Row], error) {
	query := url.Values{"limit": {strconv.Itoa(limit)}, "cursor": {after}}
	found, err := ask[client.Page[Row]](c, r, path+"?"+query.Encode())
	if errors.Is(err, client.ErrInvalid) {
		err = badAfter(after)
	}
	return found, err
}

// recording is an answer kept in memory.
type recording struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recording) Header() http.Header    { return r.header }
func (r *recording) WriteHeader(status int) { r.status = status }
