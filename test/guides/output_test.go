package guides_test

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
)

// omission, on a line of its own, stands for lines that a page leaves out.
const omission = "…"

const (
	moment = `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`
	// duration counts only as a table's cell, so one in a sentence must be as shown.
	duration = `\t(?:\d+m)?[\d.]+m?s\b`
	// id is a UUID, a replay's or an error workflow's id, the end of an approval's, or a resume URL's token.
	id = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b\d{13,}\b|\b[0-9a-f]{12}\b|\b0\.[\w-]{32}`
)

var (
	anyID     = regexp.MustCompile(id)
	anyTime   = regexp.MustCompile(moment + "|" + duration)
	trailing  = regexp.MustCompile(`(?m) +$`)
	columnGap = regexp.MustCompile(`  +`)
)

// ids maps each id that a page shows to the one that this run has in its place.
type ids map[string]string

// fillIn does what a reader does: it puts this run's ids in place of the page's.
func (known ids) fillIn(text string) string {
	return anyID.ReplaceAllStringFunc(text, func(shown string) string { return cmp.Or(known[shown], shown) })
}

// match reports whether an output is as shown, and if so learns the ids in it.
func (known ids) match(shown, output string) bool {
	var pattern strings.Builder
	var fresh []string
	for line := range strings.Lines(steady(shown)) {
		if strings.TrimSpace(line) == omission {
			pattern.WriteString(`(?:.*\n)+`)
			continue
		}
		texts := anyID.Split(line, -1)
		for i, shownID := range anyID.FindAllString(line, -1) {
			pattern.WriteString(regexp.QuoteMeta(texts[i]))
			if actual, seen := known[shownID]; seen {
				pattern.WriteString(regexp.QuoteMeta(actual))
			} else {
				pattern.WriteString("(" + id + ")")
				fresh = append(fresh, shownID)
			}
		}
		pattern.WriteString(regexp.QuoteMeta(texts[len(texts)-1]))
	}
	found := regexp.MustCompile("^" + pattern.String() + "$").FindStringSubmatch(steady(output))
	if found == nil {
		return false
	}
	for i, shownID := range fresh {
		known[shownID] = found[i+1]
	}
	return true
}

// steady takes out the times, and the widths of columns, which depend on them.
func steady(text string) string {
	text = trailing.ReplaceAllString(text, "")
	text = columnGap.ReplaceAllString(text, "\t")
	return anyTime.ReplaceAllString(text, "<time>")
}

func TestOnlyIDsTimesAndOmissionsMayDiffer(t *testing.T) {
	const shownID, actualID, otherID = "1111111111111111", "2222222222222222", "3333333333333333"
	known := ids{}
	for _, c := range []struct {
		shown, output string
		same          bool
	}{
		{"2  open  2026-01-05 09:00:00  8ms  -\n", "2  open  2026-02-06 10:11:12  1.25s    -\n", true},
		{"2  open\n", "3  open\n", false},
		{"opens for 2s\n", "opens for 3s\n", false},
		{"a\n", "a\nb\n", false},
		{"", "a\n", false},
		{"a\n…\nd\n", "a\nb\nc\nd\n", true},
		{"a\n…\nd\n", "a\nb\nc\n", false},
		{"Replay " + shownID + ".\n", "Replay " + actualID + ".\n", true},
		{"Replay " + shownID + ".\n", "Replay " + otherID + ".\n", false},
	} {
		if known.match(c.shown, c.output) != c.same {
			t.Errorf("%q and %q: want %v", c.shown, c.output, c.same)
		}
	}
	if got := known.fillIn("show " + shownID); got != "show "+actualID {
		t.Errorf("got %q", got)
	}
}
