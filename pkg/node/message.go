package node

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/model/item"
)

// Message is an answer that holds only a message, in n8n's form.
func Message(status int, text string) Response {
	return Response{
		Status: status,
		Header: http.Header{"Content-Type": {"application/json; charset=utf-8"}},
		Body:   item.AppendJSON(nil, item.NewObject(1).SetText("message", text)),
	}
}
