package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/format/markdown"
)

func markdownSpec() node.Spec {
	return node.Spec{
		Type:     "n8n-nodes-base.markdown",
		Name:     "Markdown",
		Versions: []float64{1},
		Doc: `Converts HTML to Markdown or Markdown to HTML, into a field of the item. HTML within Markdown passes unchanged.

Markdown is read as in n8n: a sublist needs four spaces, and underscores within a word give emphasis.
For irregular text, such as unbalanced emphasis or uncommon HTML, the result follows CommonMark and may differ from n8n's.
A paragraph may hold 20,000 markup characters, and a line may open 100 quotes or lists.
Email addresses are written plainly; n8n writes them as random entities that a browser shows alike.`,
		Parameters: slices.Concat(
			[]node.Parameter{
				{Path: "mode", Doc: "The direction.", Default: item.String("htmlToMarkdown"), Choices: []string{"htmlToMarkdown", "markdownToHtml"}},
				{Path: "destinationKey", Doc: "The field for the result, with dots for nesting.", Default: dataKey},
			},
			only("mode", []string{"htmlToMarkdown"}, markdownStyleParameters()...),
			only("mode", []string{"markdownToHtml"}, markdownDialectParameters()...),
		),
		Compile: func(*node.Config) (node.Program, error) {
			var renderer markdown.Renderer
			return node.Program{Each: func(c *node.Context) (err error) {
				var text string
				if c.Text("mode") == "markdownToHtml" {
					text, err = renderer.ToHTML(item.Text(c.Required("markdown")), markdownDialect(c), newBudget(c))
				} else {
					text, err = markdown.FromHTML(item.Text(c.Required("html")), markdownStyle(c), newBudget(c))
				}
				if err != nil {
					return err
				}
				return emitWithField(c, c.Item().With(c.Item().JSON), "destinationKey", item.String(text))
			}}, nil
		},
	}
}

func markdownStyleParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "html", Doc: "The HTML to convert."},
		{Path: "options.bulletMarker", Doc: "What starts an item of a list.", Default: item.String("*")},
		{Path: "options.codeFence", Doc: "What encloses a block of code.", Default: item.String("```")},
		{Path: "options.codeBlockStyle", Doc: "`fence` or `indented`.", Default: item.String("fence")},
		{Path: "options.emDelimiter", Doc: "What encloses emphasis.", Default: item.String("_")},
		{Path: "options.strongDelimiter", Doc: "What encloses strong emphasis.", Default: item.String("**")},
		{Path: "options.ignore", Doc: "Inline elements to leave out, with commas between them."},
		{Path: "options.blockElements", Doc: "Elements to set apart by blank lines, with commas between them."},
		{Path: "options.keepDataImages", Doc: "Keep images whose address is their data."},
		{Path: "options.useLinkReferenceDefinitions", Doc: "List the links' targets at the end."},
		{Path: "options.maxConsecutiveNewlines", Doc: "The most line breaks in a row.", Default: item.Number(3)},
		{Path: "options.globalEscape.value", Doc: "A `pattern` and `replacement`, in place of the escaping of Markdown's characters."},
		{Path: "options.lineStartEscape.value", Doc: "A `pattern` and `replacement`, in place of the escaping at the start of a line."},
		{Path: "options.textReplace.values", Doc: "Pairs of `pattern` and `replacement`. A pattern is plain text, and is replaced once in each text."},
	}
}

func markdownStyle(c *node.Context) markdown.Style {
	style := markdown.Style{
		Bullet:          c.Text("options.bulletMarker"),
		Fence:           c.Text("options.codeFence"),
		Emphasis:        c.Text("options.emDelimiter"),
		Strong:          c.Text("options.strongDelimiter"),
		IndentCode:      c.Text("options.codeBlockStyle") == "indented",
		Ignored:         commaList(strings.ToLower(c.Text("options.ignore"))),
		Blocks:          commaList(strings.ToLower(c.Text("options.blockElements"))),
		KeepDataImages:  c.Bool("options.keepDataImages"),
		ReferenceLinks:  c.Bool("options.useLinkReferenceDefinitions"),
		MaxNewlines:     cmp.Or(c.Int("options.maxConsecutiveNewlines"), 3),
		Escape:          replacement(c.Value("options.globalEscape.value")),
		LineStartEscape: replacement(c.Value("options.lineStartEscape.value")),
	}
	for _, value := range item.AsArray(c.Value("options.textReplace.values")) {
		if given := replacement(value); given != nil {
			style.Replacements = append(style.Replacements, *given)
		}
	}
	return style
}

func replacement(value item.Value) *markdown.Replacement {
	given := item.AsObject(value)
	if given == nil {
		return nil
	}
	return &markdown.Replacement{Find: given.Text("pattern"), With: given.Text("replacement")}
}

func markdownDialectParameters() []node.Parameter {
	return []node.Parameter{
		{Path: "markdown", Doc: "The Markdown to convert."},
		{Path: "options.tables", Doc: "Read tables."},
		{Path: "options.tablesHeaderId", Doc: "Give each column's header an id."},
		{Path: "options.strikethrough", Doc: "Read `~~struck~~` text."},
		{Path: "options.tasklists", Doc: "Read `[ ]` and `[x]` in lists as check boxes."},
		{Path: "options.emoji", Doc: "Read names such as `:smile:`."},
		{Path: "options.ghCodeBlocks", Doc: "Read fenced code.", Default: item.Bool(true)},
		{Path: "options.simpleLineBreaks", Doc: "Make every new line a break."},
		{Path: "options.simplifiedAutoLink", Doc: "Link bare addresses."},
		{Path: "options.excludeTrailingPunctuationFromURLs", Doc: "Leave closing punctuation out of those links."},
		{Path: "options.openLinksInNewWindow", Doc: "Make links open a new window."},
		{Path: "options.ghMentions", Doc: "Link each `@name`."},
		{Path: "options.ghMentionsLink", Doc: "Where to, with `{u}` for the name.", Default: item.String("https://github.com/{u}")},
		{Path: "options.literalMidWordAsterisks", Doc: "Keep asterisks within a word."},
		{Path: "options.literalMidWordUnderscores", Doc: "Keep underscores within a word."},
		{Path: "options.disableForced4SpacesIndentedSublists", Doc: "Let fewer than four spaces nest a list."},
		{Path: "options.backslashEscapesHTMLTags", Doc: "Let a backslash escape a tag."},
		{Path: "options.splitAdjacentBlockquotes", Doc: "End a block quote at a blank line."},
		{Path: "options.smartIndentationFix", Doc: "Remove the first line's indentation from every line."},
		{Path: "options.completeHTMLDocument", Doc: "Give a whole page."},
		{Path: "options.headerLevelStart", Doc: "The level of a heading with one `#`.", Default: item.Number(1)},
		{Path: "options.requireSpaceBeforeHeadingText", Doc: "Read `#` as a heading only before a space."},
		{Path: "options.noHeaderId", Doc: "Give headings no id."},
		{Path: "options.customizedHeaderId", Doc: "Take a heading's id from `{braces}` at its end."},
		{Path: "options.ghCompatibleHeaderId", Doc: "Make ids as GitHub does."},
		{Path: "options.rawHeaderId", Doc: "Keep all but spaces and quotes in ids."},
		{Path: "options.prefixHeaderId", Doc: "Start each id with `section`."},
		{Path: "options.rawPrefixHeaderId", Doc: "Keep a hyphen after that prefix."},
	}
}

func markdownDialect(c *node.Context) markdown.Dialect {
	dialect := markdown.Dialect{
		Tables:             c.Bool("options.tables"),
		TableHeaderIDs:     c.Bool("options.tablesHeaderId"),
		Strikethrough:      c.Bool("options.strikethrough"),
		TaskLists:          c.Bool("options.tasklists"),
		Emoji:              c.Bool("options.emoji"),
		FencedCode:         c.Bool("options.ghCodeBlocks"),
		LineBreaks:         c.Bool("options.simpleLineBreaks"),
		AutoLinks:          c.Bool("options.simplifiedAutoLink"),
		TrimAutoLinks:      c.Bool("options.excludeTrailingPunctuationFromURLs"),
		LinksInNewWindow:   c.Bool("options.openLinksInNewWindow"),
		LiteralAsterisks:   c.Bool("options.literalMidWordAsterisks"),
		LiteralUnderscores: c.Bool("options.literalMidWordUnderscores"),
		ShallowSublists:    c.Bool("options.disableForced4SpacesIndentedSublists"),
		EscapableTags:      c.Bool("options.backslashEscapesHTMLTags"),
		SplitQuotes:        c.Bool("options.splitAdjacentBlockquotes"),
		Unindent:           c.Bool("options.smartIndentationFix"),
		WholeDocument:      c.Bool("options.completeHTMLDocument"),
		Headings: markdown.Headings{
			FirstLevel:   max(c.Int("options.headerLevelStart"), 1),
			RequireSpace: c.Bool("options.requireSpaceBeforeHeadingText"),
			NoIDs:        c.Bool("options.noHeaderId"),
			CustomIDs:    c.Bool("options.customizedHeaderId"),
			GitHubIDs:    c.Bool("options.ghCompatibleHeaderId"),
			RawIDs:       c.Bool("options.rawHeaderId"),
			PrefixIDs:    c.Bool("options.prefixHeaderId"),
			RawPrefix:    c.Bool("options.rawPrefixHeaderId"),
		},
	}
	if c.Bool("options.ghMentions") {
		dialect.Mentions = c.Text("options.ghMentionsLink")
	}
	return dialect
}
