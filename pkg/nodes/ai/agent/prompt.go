package agent

import (
	"errors"
	"fmt"
	"mime"
	"strings"

	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

func userText(c *node.Context) item.Value {
	switch c.Text("promptType") {
	case "auto":
		return c.Item().Object().Get("chatInput")
	case "guardrails":
		return c.Item().Object().Get("guardrailsInput")
	}
	return c.Value("text")
}

// userMessage gives a value that is not text as its JSON.
func userMessage(value item.Value) (chat.Message, error) {
	if value == nil {
		return chat.Message{}, errors.New("the item gives no prompt: check the parameter text, or that the item has the field chatInput")
	}
	text, isText := value.(item.String)
	if !isText {
		text = item.String(item.JSON(value))
	}
	return chat.Message{From: chat.User, Text: string(text)}, nil
}

// filesMessage returns a message with those of the item's files that the model is to see, or none.
func filesMessage(c *node.Context) ([]chat.Message, error) {
	message := chat.Message{From: chat.User}
	withImages, withPDFs := c.Bool("options.passthroughBinaryImages"), c.Bool("options.passthroughBinaryPdfs")
	var texts []string
	for _, file := range c.Item().Files {
		name := file.Meta.Text("fileName")
		kind, parameters, _ := mime.ParseMediaType(file.Meta.Text("mimeType"))
		switch {
		case withImages && strings.HasPrefix(kind, "image/"), withPDFs && kind == "application/pdf":
			message.Files = append(message.Files, chat.File{MimeType: kind, Name: name, Data: file.Data})
		case (withImages || withPDFs) && isText(kind):
			text, err := charset.Decode(file.Data, parameters["charset"])
			if err != nil {
				return nil, fmt.Errorf("file %q: %w", file.Property, err)
			}
			texts = append(texts, fmt.Sprintf("The file %q holds:\n%s", name, text))
		}
	}
	if message.Text = strings.Join(texts, "\n\n"); message.Text == "" && message.Files == nil {
		return nil, nil
	}
	return []chat.Message{message}, nil
}

func isText(mimeType string) bool {
	return strings.HasPrefix(mimeType, "text/") || mimeType == "application/json" || mimeType == "application/xml"
}
