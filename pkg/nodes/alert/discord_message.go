package alert

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/nodes/markup"
)

// discordEmbedsLimit is for the texts of all a message's embeds together.
const discordEmbedsLimit = 6000

var discordContent = markup.Format{Dialect: markup.Discord, Limit: 2000}

// discordFields has the limits past which Discord refuses the whole message.
func discordFields(place *markup.Place) markup.Format {
	switch place.Key {
	case "content":
		return discordContent
	case "title":
		return markup.Format{Dialect: markup.Discord, Limit: 256, Counted: true}
	case "description":
		return markup.Format{Dialect: markup.Discord, Limit: 4096, Counted: true}
	case "value":
		return markup.Format{Dialect: markup.Discord, Limit: 1024, Counted: true}
	case "author", "name":
		return markup.Format{Limit: 256, Counted: true}
	case "text":
		return markup.Format{Limit: 2048, Counted: true}
	}
	return markup.Format{}
}

func discordMessageV1(c *node.Context) *item.Object {
	draft := markup.NewDraft(c, discordFields)
	json := func(path string) item.Value {
		return draft.Fill(draft.JSON(c.Config.Param(path), path), discordEmbedsLimit)
	}
	given := item.NewObject(8).SetText("content", markup.Text(c, "text", discordContent)).
		Set("embeds", json("options.embeds")).Set("allowed_mentions", json("options.allowedMentions")).Set("components", json("options.components")).
		Set("username", c.Value("options.username")).Set("avatar_url", c.Value("options.avatarUrl")).
		Set("flags", c.Value("options.flags")).Set("tts", c.Value("options.tts"))
	return copyGiven(item.NewObject(given.Len()), given, given.Keys()...)
}

func discordMessage(c *node.Context) *item.Object {
	message := item.NewObject(6).SetText("content", markup.Text(c, "content", discordContent))
	flags := 0
	for _, name := range item.AsArray(c.Value("options.flags")) {
		flags |= map[string]int{"SUPPRESS_EMBEDS": 1 << 2, "SUPPRESS_NOTIFICATIONS": 1 << 12}[item.Text(name)]
	}
	if flags != 0 {
		message.Set("flags", item.Number(flags))
	}
	if c.Bool("options.tts") {
		message.Set("tts", item.Bool(true))
	}
	if embeds := discordEmbeds(c); embeds != nil {
		message.Set("embeds", embeds)
	}
	return message
}

func discordEmbeds(c *node.Context) (embeds item.Array) {
	draft := markup.NewDraft(c, discordFields)
	var drafted item.Array
	for _, p := range c.Config.Param("embeds.values").Elements() {
		if p.Field("inputMethod").Raw() == item.String("json") {
			drafted = append(drafted, draft.JSON(p.Field("json"), "embeds.values.json"))
		} else {
			drafted = append(drafted, draft.Tree(p))
		}
	}
	for _, given := range item.AsArray(draft.Fill(drafted, discordEmbedsLimit)) {
		embeds = append(embeds, embed(c, given))
	}
	return embeds
}

// embed turns the fields that the editor holds as text into Discord's objects and numbers.
func embed(c *node.Context, given item.Value) *item.Object {
	out := item.NewObject(8)
	for key, value := range item.AsObject(given).All() {
		switch text, isText := value.(item.String); {
		case key == "inputMethod" || item.IsMissing(value) || isText && text == "":
			continue
		case !isText:
		case key == "author":
			value = item.NewObject(1).Set("name", value)
		case key == "image" || key == "thumbnail" || key == "video":
			value = item.NewObject(1).Set("url", value)
		case key == "color":
			color, err := strconv.ParseUint(strings.TrimPrefix(string(text), "#"), 16, 24)
			if err != nil {
				c.Fail(fmt.Errorf("an embed's color must be like #ff0000, not %q", text))
			}
			value = item.Number(color)
		}
		out.Set(key, value)
	}
	return out
}

func discordFiles(c *node.Context) []wire.Part {
	var parts []wire.Part
	for i, given := range item.AsArray(c.Value("files.values")) {
		property := cmp.Or(item.AsObject(given).Text("inputFieldName"), "data")
		file, found := c.Item().Files.Get(property)
		if !found {
			c.Fail(fmt.Errorf("the item has no file %q", property))
		}
		parts = append(parts, wire.Part{
			Name: fmt.Sprintf("files[%d]", i), Data: file.Data,
			FileName: cmp.Or(file.Meta.Text("fileName"), property), ContentType: cmp.Or(file.Meta.Text("mimeType"), "application/octet-stream"),
		})
	}
	return parts
}
