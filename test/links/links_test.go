// Package links checks that the documentation's relative links lead somewhere.
package links

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	for _, problem := range brokenLinks(t, os.DirFS("../.."), "README.md", "CHANGELOG.md", "docs", "examples") {
		t.Error(problem)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"docs/a.md": {Data: []byte("# A\n\n[1](b.md#belay-run-twice) [2](b.md#belay-run-twice-1) [3](#a) [4](https://example.com/c.md) `[5](c.md)`\n\n" +
			"| Table |\n|---|\n| [6](b.md#gone) |\n\n![7](../c.png)\n")},
		"docs/b.md": {Data: []byte("## `belay run`, twice\n\n## belay run twice\n\n```sh\n# gone\n```\n")},
	}
	want := []string{"docs/a.md: b.md#gone: there is no such heading", "docs/a.md: ../c.png: there is no such file"}
	if got := brokenLinks(t, files, "docs"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// brokenLinks checks the Markdown files in and below the roots.
func brokenLinks(t *testing.T, files fs.FS, roots ...string) (problems []string) {
	m := manual{t: t, files: files, pages: map[string]*page{}}
	check := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		for _, link := range m.page(name).links {
			if problem := m.follow(name, link); problem != "" {
				problems = append(problems, fmt.Sprintf("%s: %s: %s", name, link, problem))
			}
		}
		return nil
	}
	for _, root := range roots {
		if err := fs.WalkDir(files, root, check); err != nil {
			t.Fatal(err)
		}
	}
	return problems
}

type manual struct {
	t     *testing.T
	files fs.FS
	pages map[string]*page
}

// follow returns what is wrong with a link on the page from, or "".
func (m manual) follow(from, link string) string {
	target, err := url.Parse(link)
	if err != nil {
		return err.Error()
	}
	if target.IsAbs() {
		return ""
	}
	name := from
	if target.Path != "" {
		name = path.Join(path.Dir(from), target.Path)
	}
	if _, err := fs.Stat(m.files, name); err != nil {
		return "there is no such file"
	}
	if target.Fragment != "" && !m.page(name).anchors[target.Fragment] {
		return "there is no such heading"
	}
	return ""
}

func (m manual) page(name string) *page {
	if m.pages[name] == nil {
		source, err := fs.ReadFile(m.files, name)
		if err != nil {
			m.t.Fatal(err)
		}
		m.pages[name] = parse(source)
	}
	return m.pages[name]
}

type page struct {
	links   []string
	anchors map[string]bool
}

func parse(source []byte) *page {
	p := &page{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the function returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.addAnchor(string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, nil
	})
	return p
}

var punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)

// addAnchor names a heading as GitHub does, which numbers the repeats.
func (p *page) addAnchor(heading string) {
	first := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for repeat := 1; p.anchors[anchor]; repeat++ {
		anchor = fmt.Sprintf("%s-%d", first, repeat)
	}
	p.anchors[anchor] = true
}
