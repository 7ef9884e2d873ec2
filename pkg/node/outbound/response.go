package outbound

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/wire"
)

// Response is the answer to a request, with its body decompressed.
type Response struct {
	Status int
	// Reason is the text of the status line, such as "Not Found".
	Reason string
	Header http.Header
	Body   []byte
}

// Text returns the body as text.
func (r *Response) Text() (string, error) { return wire.Text(r.Body, r.Header.Get("Content-Type")) }

// Loose returns a small body's JSON value, or its text if it is not JSON, as far as its charset can be read.
func (r *Response) Loose() item.Value {
	value, _ := r.LooseWithin(context.Background()) // nothing bounds this context
	return value
}

// LooseWithin is Loose for a body of any size. It first waits for room in memory.
func (r *Response) LooseWithin(ctx context.Context) (item.Value, error) {
	text, unreadable := r.Text()
	value, err := capacity.ParseJSON(ctx, text)
	if capacity.IsSyntaxError(err) {
		return item.String(text), unreadable
	}
	return value, cmp.Or(err, unreadable)
}

// Headers returns the headers as an item shows them.
func (r *Response) Headers() *item.Object {
	return wire.AddHeaders(item.NewObject(len(r.Header)), r.Header)
}

// Describe adds the fields of a full response, other than the body, to an object.
func (r *Response) Describe(object *item.Object) *item.Object {
	return object.Set("headers", r.Headers()).Set("statusCode", item.Number(r.Status)).SetText("statusMessage", r.Reason)
}

// encode returns the recorded form: the length of the head, the head as lines
// (status, reason, then each header's name and value), and the body.
func (r *Response) encode(allHeaders bool) []byte {
	head := strconv.AppendInt(make([]byte, 0, 128), int64(r.Status), 10)
	head = append(append(head, '\n'), r.Reason...)
	for name, values := range r.Header {
		if !allHeaders && name != "Content-Type" && name != "Content-Disposition" {
			continue
		}
		for _, value := range values {
			head = append(head, "\n"+name+":"+value...)
		}
	}
	out := binary.AppendUvarint(make([]byte, 0, binary.MaxVarintLen32+len(head)+len(r.Body)), uint64(len(head)))
	return append(append(out, head...), r.Body...)
}

func decodeResponse(recorded []byte) (*Response, error) {
	const damaged = "the recorded result of this call is not an HTTP response"
	size, start := binary.Uvarint(recorded)
	if start <= 0 || size > uint64(len(recorded)-start) {
		return nil, errors.New(damaged)
	}
	end := start + int(size)
	lines := strings.Split(string(recorded[start:end]), "\n")
	status, err := strconv.Atoi(lines[0])
	if err != nil || len(lines) < 2 {
		return nil, errors.New(damaged)
	}
	response := &Response{Status: status, Reason: lines[1], Header: http.Header{}, Body: recorded[end:]}
	for _, line := range lines[2:] {
		name, value, _ := strings.Cut(line, ":")
		response.Header[name] = append(response.Header[name], value)
	}
	return response, nil
}
