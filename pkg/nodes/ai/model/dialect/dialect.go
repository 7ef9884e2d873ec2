// Package dialect translates between a conversation and the JSON of the providers' APIs. It does no I/O.
package dialect

import (
	"encoding/base64"
	"net/http"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Dialect is one wire format.
type Dialect interface {
	// Write adds a prompt to the body of a request, which holds the node's settings.
	Write(body *item.Object, prompt *chat.Prompt) error
	// Read returns what an answer says. It fails if the model refused, or was stopped.
	Read(answer *item.Object) (chat.Reply, error)
}

// Parse reads an answer that came with a 2xx, and fails unless it holds a text or a call.
func Parse(d Dialect, prompt *chat.Prompt, body item.Value) (chat.Reply, error) {
	answer := item.AsObject(body)
	if answer == nil {
		return chat.Reply{}, foreign()
	}
	if item.Truthy(answer.Get("error")) {
		return chat.Reply{}, embeddedFailure(answer)
	}
	reply, err := d.Read(answer)
	switch {
	case err != nil:
		return chat.Reply{}, err
	case reply.Cut && reply.Calls != nil:
		return chat.Reply{}, permanent(fault.UnusableAnswer, "the model reached its limit of output tokens while it called a tool")
	case reply.Cut && reply.Text == "":
		return chat.Reply{}, permanent(fault.UnusableAnswer, "the model reached its limit of output tokens before it gave an answer")
	case reply.Calls == nil && reply.Text == "":
		return chat.Reply{}, chat.Unusable("the model's answer is empty")
	}
	reply.From = chat.Assistant
	return reply, nameCalls(reply.Calls, len(prompt.Messages))
}

// nameCalls gives an id to each call that has none of its own. The message's place keeps it apart from earlier ones.
func nameCalls(calls []chat.ToolCall, place int) error {
	taken := make(map[string]bool, len(calls))
	for i := range calls {
		call := &calls[i]
		if call.Name == "" {
			return chat.Unusable("the model called a tool without naming it")
		}
		if call.ID == "" || taken[call.ID] {
			call.ID = "belay_" + strconv.Itoa(place) + "_" + strconv.Itoa(i)
		}
		taken[call.ID] = true
	}
	return nil
}

// foreign is the failure for a 2xx that the provider cannot have written, such as a proxy's page.
func foreign() *fault.Error {
	failure := fault.New("ERR_BAD_RESPONSE", "the answer is not one that a chat model gives")
	failure.Status = http.StatusBadGateway
	return failure
}

func permanent(code fault.Code, format string, args ...any) *fault.Error {
	failure := fault.New(code, format, args...)
	failure.Permanent = true
	return failure
}

// refused is the failure of an answer that the model or its provider's filter held back.
func refused(why string) *fault.Error {
	return permanent(fault.ModelRefused, "the model refused to answer: %s", why)
}

// Object makes an object of texts, from keys and values in turn.
func Object(pairs ...string) *item.Object {
	object := item.NewObject(len(pairs)/2 + 1)
	for i := 0; i < len(pairs); i += 2 {
		object.SetText(pairs[i], pairs[i+1])
	}
	return object
}

// text returns the text at a path. Any other kind of value gives "".
func text(value item.Value, keys ...string) string {
	found, _ := item.At(value, keys...).(item.String)
	return string(found)
}

// count returns the number of tokens at a path, within a range in which sums cannot overflow.
func count(value item.Value, keys ...string) int {
	const most = 1 << 28
	n, _ := item.AsNumber(item.At(value, keys...))
	return int(max(min(n, most), 0))
}

func list(value item.Value, keys ...string) item.Array { return item.AsArray(item.At(value, keys...)) }

// argumentsText returns a call's arguments, which some servers give as text and some as an object.
func argumentsText(arguments item.Value) string {
	switch written, isText := arguments.(item.String); {
	case !item.Truthy(arguments):
		return "{}"
	case isText:
		return string(written)
	}
	return item.JSON(arguments)
}

// keep stores what a later turn must send back.
func keep(format string, data item.Value) *chat.Native {
	return &chat.Native{Format: format, Data: item.AppendJSON(nil, data)}
}

// kept returns what keep stored with a message, or nil if another kind of model wrote it.
func kept(format string, message chat.Message) item.Value {
	if message.Native == nil || message.Native.Format != format {
		return nil
	}
	data, _ := item.ParseStored(string(message.Native.Data)) // what cannot be read is left out
	return data
}

func encoded(file chat.File) string { return base64.StdEncoding.EncodeToString(file.Data) }

// address returns a file's URL, or else its content as one.
func address(file chat.File) string {
	if file.URL != "" {
		return file.URL
	}
	return "data:" + file.MimeType + ";base64," + encoded(file)
}
