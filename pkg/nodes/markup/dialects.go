package markup

import (
	"html"
	"regexp"
	"strings"
)

// invisible is a zero-width space. It breaks up what a service gives no way to escape.
const invisible = "\u200b"

// HTML is for email, and for Telegram's HTML mode.
func HTML(string) func(string) string { return html.EscapeString }

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", invisible+"`",
	"@here", "@"+invisible+"here", "@channel", "@"+invisible+"channel", "@everyone", "@"+invisible+"everyone")

// Slack keeps a value from making a link, a mention or a fence. Slack has no escape for emphasis.
func Slack(string) func(string) string { return slackEscapes.Replace }

func backslashed(special string) func(string) string {
	return func(value string) string {
		var out strings.Builder
		for _, r := range value {
			if strings.ContainsRune(special, r) {
				out.WriteByte('\\')
			}
			out.WriteRune(r)
		}
		return out.String()
	}
}

// TelegramV2 is MarkdownV2, which takes a backslash anywhere.
func TelegramV2(string) func(string) string { return backslashed("\\_*[]()~`>#+-=|{}.!") }

// Telegram is the older Markdown. It has no escapes inside an entity, so the
// entity is closed before its own delimiter and opened again after it.
func Telegram(written string) func(string) string {
	var pairs []string
	switch closer := awaitedCloser(written); closer {
	case "":
		return func(value string) string {
			if strings.HasSuffix(value, `\`) { // or it would escape the author's next delimiter
				value += invisible
			}
			return backslashed("_*`[")(value)
		}
	case "]":
		pairs = []string{"]", "］"}
	case ")":
		pairs = []string{")", "%29"}
	case "```":
		pairs = []string{"`", invisible + "`" + invisible}
	default:
		pairs = []string{closer, closer + `\` + closer + closer}
	}
	return strings.NewReplacer(pairs...).Replace
}

// awaitedCloser returns what would end the entity that is open at the end of some Markdown, or "".
func awaitedCloser(text string) (closer string) {
	for text != "" {
		step := 1
		switch {
		case closer == "]" && strings.HasPrefix(text, "]("):
			closer, step = ")", 2
		case closer != "" && strings.HasPrefix(text, closer):
			closer, step = "", len(closer)
		case closer != "":
		case text[0] == '\\':
			step = min(2, len(text))
		case strings.HasPrefix(text, "```"):
			closer, step = "```", 3
		case text[0] == '[':
			closer = "]"
		case strings.ContainsAny(text[:1], "_*`"):
			closer = text[:1]
		}
		text = text[step:]
	}
	return closer
}

var (
	discordMentions = strings.NewReplacer("@everyone", "@"+invisible+"everyone", "@here", "@"+invisible+"here", "<@", "<"+invisible+"@")
	// discordSpecial also matches a whole link, which a backslash would break.
	discordSpecial = regexp.MustCompile("(?m)https?://[\\w./?=&%#:+-]+|[\\\\*_~`|\\[\\]<]|^ *[>#-]")
)

// Discord escapes Markdown and disarms mentions. Inside code a backslash would show, and only a backtick matters.
func Discord(written string) func(string) string {
	inBlock := strings.Count(written, "```")%2 == 1
	inLine := strings.Count(written, "`")%2 == 1
	return func(value string) string {
		switch value = discordMentions.Replace(value); {
		case inBlock:
			return strings.ReplaceAll(value, "`", invisible+"`"+invisible)
		case inLine:
			return strings.ReplaceAll(value, "`", "ˋ")
		}
		return discordSpecial.ReplaceAllStringFunc(value, func(found string) string {
			if strings.HasPrefix(found, "http") {
				return found
			}
			return found[:len(found)-1] + `\` + found[len(found)-1:]
		})
	}
}
