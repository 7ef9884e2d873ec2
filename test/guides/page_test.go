package guides_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// step is one thing that a page has its reader type, with what the page says that it prints.
type step struct {
	place, command, shown string
}

// page is a Markdown file in docs/guides.
type page struct {
	name, text string
}

func readPage(t *testing.T, name string) page {
	text, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return page{name, string(text)}
}

// block is a fenced block, whose first line has that number in its page.
type block struct {
	language, text string
	line           int
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func (p page) blocks() (blocks []block) {
	for _, at := range fenced.FindAllStringSubmatchIndex(p.text, -1) {
		blocks = append(blocks, block{language: p.text[at[2]:at[3]], text: p.text[at[4]:at[5]], line: 1 + strings.Count(p.text[:at[4]], "\n")})
	}
	return blocks
}

// section returns the part under a heading. Its lines keep their numbers.
func (p page) section(t *testing.T, heading string) page {
	before, after, found := strings.Cut(p.text, "\n## "+heading+"\n")
	if !found {
		t.Fatalf("%s has no section %q", p.name, heading)
	}
	text, _, _ := strings.Cut(after, "\n## ")
	return page{p.name, strings.Repeat("\n", strings.Count(before, "\n")+2) + text}
}

// steps takes an sh block as one step that prints nothing, and each "$" line of a console block as a step.
func (p page) steps(t *testing.T) (steps []step) {
	for _, b := range p.blocks() {
		switch {
		case b.language == "sh":
			steps = append(steps, step{place: p.place(b.line), command: b.text})
		case b.language == "console" && strings.HasPrefix(b.text, "$ "):
			steps = append(steps, p.session(b)...)
		case b.language != "yaml":
			t.Fatalf("%s: no test checks this block", p.place(b.line))
		}
	}
	if len(steps) == 0 {
		t.Fatalf("%s has no commands", p.name)
	}
	return steps
}

func (p page) session(b block) (steps []step) {
	for i, line := range strings.SplitAfter(b.text, "\n") {
		if command, typed := strings.CutPrefix(line, "$ "); typed {
			steps = append(steps, step{place: p.place(b.line + i), command: command})
		} else {
			steps[len(steps)-1].shown += line
		}
	}
	return steps
}

func (p page) place(line int) string { return fmt.Sprintf("docs/guides/%s:%d", p.name, line) }
