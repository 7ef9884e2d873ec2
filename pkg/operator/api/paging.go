package api

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/store/history"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// cursor is where a page begins: at an offset, or after a position. As in n8n it carries the limit, and no filter.
type cursor struct {
	LastID   client.ID `json:"lastId,omitempty"`
	LastTime int64     `json:"lastTime,omitempty,string"`
	Limit    int       `json:"limit"`
	Offset   int       `json:"offset,omitempty"`
}

func readCursor(r *http.Request) (cursor, error) {
	query, at := r.URL.Query(), cursor{Limit: defaultLimit}
	for name, count := range map[string]*int{"limit": &at.Limit, "offset": &at.Offset} {
		if text := query.Get(name); text != "" {
			var err error
			if *count, err = strconv.Atoi(text); err != nil || *count < 0 {
				return at, badRequest("%s must be a whole number, not %q", name, text)
			}
		}
	}
	if text := query.Get("cursor"); text != "" {
		data, err := base64.URLEncoding.DecodeString(text)
		if err != nil || json.Unmarshal(data, &at) != nil || at.Limit < 0 || at.Offset < 0 {
			return at, badRequest("the cursor is not one that this API gave")
		}
	}
	at.Limit = min(at.Limit, maxLimit)
	return at, nil
}

func (c cursor) encode() *string {
	data, _ := json.Marshal(c) // it holds only numbers
	return new(base64.URLEncoding.EncodeToString(data))
}

func (c cursor) position() history.Position {
	return history.Position{Time: c.LastTime, ID: uint64(c.LastID)}
}

// after gives nil at the end of a list.
func (c cursor) after(last history.Position) *string {
	if last == (history.Position{}) {
		return nil
	}
	return cursor{LastID: client.ID(last.ID), LastTime: last.Time, Limit: c.Limit}.encode()
}

// pageOf returns the part of a whole list that a request asks for.
func pageOf[From, To any](r *http.Request, all []From, convert func(From) To) (client.Page[To], error) {
	at, err := readCursor(r)
	if err != nil {
		return client.Page[To]{}, err
	}
	start := min(at.Offset, len(all))
	end := min(start+at.Limit, len(all))
	page := client.Page[To]{Data: view.Each(all[start:end], convert)}
	if start < end && end < len(all) {
		page.NextCursor = cursor{Limit: at.Limit, Offset: end}.encode()
	}
	return page, nil
}
