package dialect

import (
	"cmp"
	"path"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// Gemini is Google's generateContent.
type Gemini struct{}

// unsigned is what Google has for the signature of a call that Gemini did not make.
const unsigned = "skip_thought_signature_validator"

func (d Gemini) write(body *item.Object, messages []message, tools []chat.Tool) {
	if system := systemText(messages); system != "" {
		body.Set("systemInstruction", item.NewObject(1).Set("parts", item.Array{Object("text", system)}))
	}
	contents := item.Array{}
	// A result names its call only if Gemini gave that an id.
	issued := map[string]bool{}
	for _, m := range openedByUser(messages) {
		for _, part := range item.AsArray(m.own) {
			issued[text(part, "functionCall", "id")] = true
		}
		switch m.From {
		case chat.Assistant:
			contents = appendParts(contents, "model", "parts", d.parts(m))
		case chat.User:
			contents = appendParts(contents, "user", "parts", d.parts(m))
		case chat.ToolResult:
			contents = appendParts(contents, "user", "parts", item.Array{d.result(m, issued[m.CallID])})
		}
	}
	body.Set("contents", contents)
	declarations := make(item.Array, len(tools))
	for i, tool := range tools {
		// The older field `parameters` takes only a part of OpenAPI's schemas.
		declarations[i] = Object("name", tool.Name, "description", tool.Description).Set("parametersJsonSchema", tool.Schema)
	}
	if len(declarations) > 0 {
		body.Set("tools", item.Array{item.NewObject(1).Set("functionDeclarations", declarations)})
	}
}

func (Gemini) result(m message, withID bool) *item.Object {
	key := "result"
	if m.Failed {
		key = "error"
	}
	result := Object("name", m.Tool).Set("response", Object(key, m.Text))
	if withID {
		result.SetText("id", m.CallID)
	}
	return item.NewObject(1).Set("functionResponse", result)
}

func (d Gemini) parts(m message) (parts item.Array) {
	if own := item.AsArray(m.own); own != nil {
		return own // each signature must stay in its part
	}
	if m.Text != "" {
		parts = append(parts, Object("text", m.Text))
	}
	for _, file := range m.Files {
		parts = append(parts, d.file(file))
	}
	for i, call := range m.Calls {
		part := item.NewObject(2).Set("functionCall", Object("name", call.Name).Set("args", argumentsOf(call)))
		if i == 0 {
			part.SetText("thoughtSignature", unsigned)
		}
		parts = append(parts, part)
	}
	return parts
}

func (Gemini) file(file chat.File) *item.Object {
	if mimeType, content, isInline := inline(file); isInline {
		return item.NewObject(1).Set("inlineData", Object("mimeType", mimeType, "data", content))
	}
	name, _, _ := strings.Cut(file.URL, "?")
	mimeType := cmp.Or(file.MimeType, attachment.TypeOf(strings.TrimPrefix(path.Ext(name), ".")), "image/jpeg")
	return item.NewObject(1).Set("fileData", Object("mimeType", mimeType, "fileUri", file.URL))
}

func (Gemini) read(answer *item.Object) (reply chat.Reply, own item.Value, err error) {
	usage := answer.Get("usageMetadata")
	reply.InputTokens = count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount")
	reply.OutputTokens = count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount")
	candidates := list(answer, "candidates")
	switch blocked := text(answer, "promptFeedback", "blockReason"); {
	case blocked != "":
		return reply, nil, Refusal("the prompt was blocked for " + blocked)
	case len(candidates) == 0 && usage == nil:
		return reply, nil, foreign()
	case len(candidates) == 0:
		return reply, nil, nil
	}
	parts := list(candidates[0], "content", "parts")
	var said strings.Builder
	for _, part := range parts {
		if call := item.At(part, "functionCall"); call != nil {
			reply.Calls = append(reply.Calls, chat.ToolCall{ID: text(call, "id"), Name: text(call, "name"), Arguments: argumentsText(item.At(call, "args"))})
		} else if !item.Truthy(item.At(part, "thought")) {
			said.WriteString(text(part, "text"))
		}
	}
	reply.Text = said.String()
	switch finish := text(candidates[0], "finishReason"); finish {
	case "STOP", "":
	case "MAX_TOKENS":
		reply.Cut = true
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT":
		err = Refusal("the answer was blocked for " + finish)
	default:
		err = chat.Unusable("the model stopped with %s", finish)
	}
	return reply, parts, err
}
