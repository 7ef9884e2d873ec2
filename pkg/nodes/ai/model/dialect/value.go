package dialect

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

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

// count returns the number at a path, within a range in which sums cannot overflow.
func count(value item.Value, keys ...string) int {
	const most = 1 << 28
	n, _ := item.AsNumber(item.At(value, keys...))
	return int(max(min(n, most), 0))
}

func list(value item.Value, keys ...string) item.Array { return item.AsArray(item.At(value, keys...)) }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// textOfParts joins the texts of those parts that have a type.
func textOfParts(parts item.Array, partType string) string {
	var all strings.Builder
	for _, part := range parts {
		if text(part, "type") == partType {
			all.WriteString(text(part, "text"))
		}
	}
	return all.String()
}

// systemText joins the system messages, for an API that takes them apart from the others.
func systemText(messages []message) string {
	var texts []string
	for _, m := range messages {
		if m.From == chat.System && !isBlank(m.Text) {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// openedByUser puts a user's message before a conversation that begins with the model's, as a memory's window may.
func openedByUser(messages []message) []message {
	first := slices.IndexFunc(messages, func(m message) bool { return m.From != chat.System })
	if first < 0 || messages[first].From != chat.Assistant {
		return messages
	}
	opening := message{Message: chat.Message{From: chat.User, Text: "(The start of this conversation is left out.)"}}
	return slices.Concat(messages[:first], []message{opening}, messages[first:])
}

// appendParts adds parts to a conversation in which the roles must alternate.
func appendParts(conversation item.Array, role, key string, parts item.Array) item.Array {
	if len(parts) == 0 {
		return conversation
	}
	if end := len(conversation); end > 0 && text(conversation[end-1], "role") == role {
		last := item.AsObject(conversation[end-1])
		last.Set(key, append(list(last, key), parts...))
		return conversation
	}
	return append(conversation, Object("role", role).Set(key, parts))
}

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

// argumentsOf returns a call's arguments for a later turn. Servers refuse a conversation
// that holds broken ones, so those are left out. The call's result says what was wrong.
func argumentsOf(call chat.ToolCall) *item.Object {
	arguments, err := chat.ParseArguments(call.Arguments)
	if err != nil {
		return item.NewObject(0)
	}
	return arguments
}

// inline returns a file's type and its content in base64, unless it has only an address.
func inline(file chat.File) (mimeType, content string, isInline bool) {
	if file.URL == "" {
		return file.MimeType, base64.StdEncoding.EncodeToString(file.Data), true
	}
	rest, isData := strings.CutPrefix(file.URL, "data:")
	mimeType, content, isEncoded := strings.Cut(rest, ";base64,")
	return mimeType, content, isData && isEncoded
}

// address returns a file's URL, or else its content as one.
func address(file chat.File) string {
	if file.URL != "" {
		return file.URL
	}
	return "data:" + file.MimeType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
}

// isImage takes a file of no known type for an image.
func isImage(file chat.File) bool {
	return file.MimeType == "" || strings.HasPrefix(file.MimeType, "image/")
}
