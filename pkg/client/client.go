// Package client calls Belay's HTTP API. Its types are the API's bodies, which
// the server shares; it imports none of the server's code.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// What the client and the server agree on besides bodies.
const (
	Prefix    = "/api/v1"
	KeyHeader = "X-N8N-API-KEY"
	// ExecutionHeader carries the execution's id in a webhook's answer.
	ExecutionHeader = "Belay-Execution-Id"
	// JSONLines, as a request's Accept header, asks for progress as it happens.
	JSONLines = "application/x-ndjson"
)

// Client calls one scheduler. It is safe for concurrent use.
type Client struct {
	// HTTP may be replaced before the first call. It must not follow redirects, which would take the key along.
	HTTP *http.Client
	// Webhooks is the address that Start calls. Set it if the API listens on another.
	Webhooks  string
	base, key string
}

// New returns a client for a scheduler's address, such as http://127.0.0.1:5678.
func New(address, key string) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, fmt.Errorf("the server's address must be an http or https URL, not %q", address)
	}
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), Prefix)
	return &Client{
		HTTP:     &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		Webhooks: address, base: address + Prefix, key: key,
	}, nil
}

// The kinds of refusal, for errors.Is.
var (
	ErrInvalid           = errors.New("invalid request")
	ErrUnauthorized      = errors.New("wrong API key")
	ErrForbidden         = errors.New("the key's role is not enough")
	ErrNotFound          = errors.New("not found")
	ErrConflict          = errors.New("conflict")
	ErrNeedsConfirmation = errors.New("the replay needs confirmation")
	ErrUnavailable       = errors.New("unavailable for now")
)

// Error is the server's refusal.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"message"`
	// Replay is set if a replay needs confirmation, and lists what it would repeat.
	Replay *Replay `json:"replay,omitempty"`
	// Problems is set if a request about several things had something wrong with some of them.
	Problems []Problem `json:"problems,omitempty"`
}

// Problem is what is wrong with one element of a request's list.
type Problem struct {
	Index   int    `json:"index"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Is matches the kinds of refusal.
func (e *Error) Is(kind error) bool {
	switch kind {
	case ErrInvalid:
		return e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity || e.Status == http.StatusRequestEntityTooLarge
	case ErrUnauthorized:
		return e.Status == http.StatusUnauthorized
	case ErrForbidden:
		return e.Status == http.StatusForbidden
	case ErrNotFound:
		return e.Status == http.StatusNotFound
	case ErrConflict:
		return e.Status == http.StatusConflict
	case ErrNeedsConfirmation:
		return e.Replay != nil && len(e.Replay.Unsettled) == 0
	case ErrUnavailable:
		return e.Status == http.StatusServiceUnavailable || e.Status == http.StatusTooManyRequests
	}
	return false
}

// send returns the body of a successful answer, which the caller must close.
func (c *Client) send(ctx context.Context, method, path, accept string, body any) (io.ReadCloser, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set(KeyHeader, c.key)
	request.Header.Set("Accept", accept)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusCreated { // n8n answers a new tag with 201
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, refusalOf(request, response)
}

func refusalOf(request *http.Request, response *http.Response) *Error {
	refusal := &Error{Status: response.StatusCode}
	if err := json.NewDecoder(response.Body).Decode(refusal); err != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s %s answered %s", request.Method, request.URL.Redacted(), response.Status)
	}
	return refusal
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (answer T, err error) {
	content, err := c.send(ctx, method, path, "application/json", body)
	if err != nil {
		return answer, err
	}
	defer content.Close()
	if err := json.NewDecoder(content).Decode(&answer); err != nil {
		return answer, fmt.Errorf("reading the answer to %s %s: %w", method, path, err)
	}
	return answer, nil
}

// Page is part of a list. NextCursor is nil on the last.
type Page[T any] struct {
	Data       []T     `json:"data"`
	NextCursor *string `json:"nextCursor"`
}

const pageSize = 250

// list follows a list's cursor for as long as the caller reads on. An error comes last.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) iter.Seq2[T, error] {
	query.Set("limit", strconv.Itoa(pageSize))
	first := path + "?" + query.Encode()
	return func(yield func(T, error) bool) {
		for next := first; ; {
			page, err := call[Page[T]](ctx, c, http.MethodGet, next, nil)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, row := range page.Data {
				if !yield(row, nil) {
					return
				}
			}
			if page.NextCursor == nil {
				return
			}
			next = first + "&cursor=" + url.QueryEscape(*page.NextCursor)
		}
	}
}

// queryOf leaves out the parameters that are empty.
func queryOf(parameters map[string]string) url.Values {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}
