package markdown

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Headings says how headings are read, and which ids they get.
type Headings struct {
	// FirstLevel is the level of a heading with one #.
	FirstLevel   int
	RequireSpace bool
	NoIDs        bool
	// CustomIDs takes an id from {braces} at a heading's end.
	CustomIDs bool
	// GitHubIDs and RawIDs keep more of the text than its letters and digits.
	GitHubIDs, RawIDs bool
	// PrefixIDs starts each id with "section-", whose hyphen RawPrefix always keeps.
	PrefixIDs, RawPrefix bool
}

var (
	customID   = regexp.MustCompile(`\s*\{([^{]+)\}\s*$`)
	notWord    = regexp.MustCompile(`\W+`)
	notGitHub  = regexp.MustCompile("[&+$,/:;=?@\"#{}|^~\\[\\]`\\\\*)(%.!'<>]+")
	rawEscaper = strings.NewReplacer(" ", "-", `"`, "-", "'", "-")
)

func (h Headings) id(title string) string {
	prefix := ""
	if h.PrefixIDs && h.RawPrefix {
		prefix = "section-"
	} else if h.PrefixIDs {
		title = "section-" + title
	}
	switch {
	case h.GitHubIDs:
		title = notGitHub.ReplaceAllString(strings.ReplaceAll(title, " ", "-"), "")
	case h.RawIDs:
		title = rawEscaper.Replace(title)
	default:
		title = notWord.ReplaceAllString(title, "")
	}
	return prefix + strings.ToLower(title)
}

func (r *renderer) heading(n *ast.Heading) {
	title, content := string(n.Lines().Value(r.source)), r.capture(n)
	if match := customID.FindStringSubmatch(title); match != nil && r.Headings.CustomIDs {
		title, content = match[1], customID.ReplaceAllString(content, "")
	}
	tag := "h" + strconv.Itoa(n.Level+r.Headings.FirstLevel-1)
	r.write("<", tag)
	if !r.Headings.NoIDs {
		id := r.Headings.id(title)
		r.write(` id="`, id)
		if earlier := r.ids[id]; earlier > 0 {
			r.write("-", strconv.Itoa(earlier))
		}
		r.ids[id]++
		r.write(`"`)
	}
	r.write(">", content, "</", tag, ">")
}
