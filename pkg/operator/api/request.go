package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/store/history"
)

func readBody(r *http.Request, limit int64) ([]byte, error) {
	data, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refusal(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", limit>>20)
	}
	if err != nil {
		return nil, badRequest("reading the body: %v", err)
	}
	return data, nil
}

// decodeStrictly reads a body that may be empty. It refuses a key that it does not know, such as a misspelt filter or dryRun.
func decodeStrictly[T any](r *http.Request) (T, error) { return decodeBody[T](r, workflow.MaxBytes) }

// decodeSelecting is decodeStrictly for a body that says what to act on. A filter that is there but empty
// comes from a script's unset variable, and would select everything.
func decodeSelecting[T any](r *http.Request) (body T, err error) {
	data, err := readBody(r, workflow.MaxBytes)
	if err != nil {
		return body, err
	}
	if body, err = decode[T](data); err != nil {
		return body, err
	}
	given, _ := item.Parse(string(data)) // it has been read above, or is empty
	for key, value := range item.AsObject(given).All() {
		if selectsAll(strings.ToLower(key), value) {
			return body, emptyParameter(key)
		}
	}
	return body, nil
}

// selectsAll reports whether a body's key is a filter whose value would be taken for none.
func selectsAll(key string, value item.Value) bool {
	switch key {
	case "ids":
		return item.IsMissing(value)
	case "keys":
		return len(item.AsArray(value)) == 0
	case "workflowid", "versionid", "node", "code", "where":
		return !item.Truthy(value)
	case "since", "until", "startedafter", "startedbefore":
		bound, _ := time.Parse(time.RFC3339, item.Text(value)) // null gives the zero time
		return bound.IsZero()
	}
	return false
}

func emptyParameter(name string) error {
	return badRequest("%s is empty; give it a value, or leave it out", name)
}

func decodeBody[T any](r *http.Request, limit int64) (body T, err error) {
	data, err := readBody(r, limit)
	if err != nil {
		return body, err
	}
	return decode[T](data)
}

func decode[T any](data []byte) (body T, err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return body, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&body)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return body, badRequest("%s cannot be a JSON %s", cmp.Or(field, "the body"), mismatch.Value)
	}
	if err != nil {
		return body, badRequest("the body: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if decoder.More() {
		return body, badRequest("the body holds more than one JSON value")
	}
	return body, nil
}

// objectOf reads a field of a body that must be an object.
func objectOf(name string, data json.RawMessage) (*item.Object, error) {
	value, _ := item.Parse(string(data)) // its error could quote a secret
	if object := item.AsObject(value); object != nil {
		return object, nil
	}
	return nil, badRequest("%s must be an object", name)
}

func pathID(r *http.Request) (uint64, error) {
	id, err := client.ParseID(r.PathValue("id"))
	if err != nil {
		return 0, badRequest("%v", err)
	}
	return uint64(id), nil
}

// queryFlag reads a parameter that is true, false or absent.
func queryFlag(r *http.Request, name string) (value, given bool, err error) {
	text := r.URL.Query().Get(name)
	if text != "" && text != "true" && text != "false" {
		return false, false, badRequest("%s must be true or false, not %q", name, text)
	}
	return text == "true", text != "", nil
}

// queryFilter takes the names of the parameters that bound the time.
func queryFilter(r *http.Request, since, until string) (history.Filter, error) {
	query := r.URL.Query()
	filter := client.Filter{WorkflowID: query.Get("workflowId"), VersionID: query.Get("versionId"), Node: query.Get("node"), Code: query.Get("code"), Where: query.Get("where")}
	for name, bound := range map[string]*client.Time{since: &filter.Since, until: &filter.Until} {
		if text := query.Get(name); text != "" && (bound.UnmarshalText([]byte(text)) != nil || bound.IsZero()) {
			return history.Filter{}, badRequest("%s must be a time such as 2026-01-31T09:00:00Z, not %q", name, text)
		}
	}
	return filterOf(filter)
}

func filterOf(given client.Filter) (filter history.Filter, err error) {
	filter = history.Filter{WorkflowID: given.WorkflowID, VersionID: given.VersionID, Node: given.Node, Code: given.Code}
	if given.Where != "" {
		if filter.Label, err = labelOf(given.Where); err != nil {
			return filter, err
		}
	}
	if !given.Since.IsZero() {
		filter.Since = unixNano(given.Since.Time)
	}
	if !given.Until.IsZero() { // times are shown in milliseconds, and a row's own time must select it
		filter.Until = unixNano(given.Until.Truncate(time.Millisecond).Add(time.Millisecond - 1))
	}
	return filter, nil
}

func labelOf(where string) (journal.Label, error) {
	label, err := journal.ParseLabel(where)
	if err != nil {
		return label, badRequest("where %v", err)
	}
	return label, nil
}

// unixNano holds any time to what the stores can express, in which 0 means none.
func unixNano(t time.Time) int64 { return max(int64(t.Sub(time.Unix(0, 0))), 1) }
