package alert

import (
	"cmp"

	"github.com/belay-engine/belay/pkg/nodes/markup"
)

const (
	// slackMarkdownLimit is for all of a message's markdown blocks together.
	slackMarkdownLimit = 12_000
	// slackTextLimit is for a text object whose place sets no lower one.
	slackTextLimit = 3000
)

// slackLimits has the limit of a text object by its holder and key, or by its key alone.
// A holder is named by its type, or by its own key if it has no type.
var slackLimits = map[string]int{
	"header.text": 150, "section.fields": 2000, "alert.text": 200,
	"image.title": 2000, "video.title": 199, "video.description": 199,
	"card.title": 150, "card.subtitle": 150, "card.body": 200, "card.subtext": 200, "container.title": 150, "container.subtitle": 150,
	"button.text": 75, "workflow_button.text": 75, "placeholder": 150, "input.label": 2000, "input.hint": 2000,
	"options.text": 75, "initial_option.text": 75, "initial_options.text": 75, "description": 75, "option_groups.label": 75,
	"confirm.title": 100, "confirm.text": 300, "confirm.confirm": 30, "confirm.deny": 30,
}

// slackFields has the limits past which Slack refuses the whole message.
func slackFields(place *markup.Place) markup.Format {
	switch key, kind := place.Key, place.Holder.Text("type"); {
	case key == "text" && kind == "mrkdwn":
		return markup.Format{Dialect: markup.Slack, Limit: slackLimit(place.Outer), Required: true}
	case key == "text" && kind == "plain_text":
		return markup.Format{Limit: slackLimit(place.Outer), Required: true}
	case key == "text" && kind == "markdown":
		return markup.Format{Limit: slackMarkdownLimit, Counted: true, Required: true}
	case key == "alt_text":
		return markup.Format{Limit: 2000, Required: true}
	case key == "author_name" && kind == "video":
		return markup.Format{Limit: 49}
	case key == "accessibility_label":
		return markup.Format{Limit: 75}
	case key == "value" && !isAttachmentField(place): // an app gets it back, so it is sent whole and as it is
		return markup.Format{}
	case kind != "":
		return markup.Format{}
	case key == "text" || key == "pretext" || key == "title" || key == "value" || key == "fallback" || key == "footer":
		return markup.Format{Dialect: markup.Slack}
	}
	return markup.Format{}
}

// slackLimit takes the place of a text object.
func slackLimit(place *markup.Place) int {
	if place.Holder == nil {
		return slackTextLimit
	}
	holder := cmp.Or(place.Holder.Text("type"), place.Outer.Key)
	return cmp.Or(slackLimits[holder+"."+place.Key], slackLimits[place.Key], slackTextLimit)
}

func isAttachmentField(place *markup.Place) bool {
	return place.Outer.Key == "fields" || place.Outer.Key == "item"
}
