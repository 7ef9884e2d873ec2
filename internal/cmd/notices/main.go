// Notices prints the licences of all that Belay's programs hold from others: Go, each module
// that they link, and the Unicode data. Run it in the project's root, with the targets as OS/ARCH.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed unicode.txt
var unicodeLicense string

// legalFile matches the names under which modules keep their terms.
var legalFile = regexp.MustCompile(`(?i)^(.*[-_.])?(licen[cs]e|copying|copyright|notice|patents)s?([-_.].*)?$`)

// component is Go itself or a module.
type component struct {
	name string
	root string
	// folders are those of its linked packages. One may have terms of its own, as code that was taken in from elsewhere does.
	folders []string
}

func main() {
	if err := write(os.Stdout, ".", os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func write(out io.Writer, project string, targets []string) error {
	components, err := linked(project, targets)
	if err != nil {
		return err
	}
	var text strings.Builder
	text.WriteString("Belay's programs hold the following works of others, under these terms.\n")
	section := func(title, terms string) {
		rule := strings.Repeat("=", 100)
		fmt.Fprintf(&text, "\n%s\n%s\n%s\n\n%s\n", rule, title, rule, strings.TrimSpace(terms))
	}
	section("Unicode Common Locale Data Repository (CLDR)", unicodeLicense)
	for _, c := range components {
		files, err := c.legalFiles()
		if err != nil {
			return err
		}
		for _, file := range files {
			terms, err := os.ReadFile(filepath.Join(c.root, file))
			if err != nil {
				return err
			}
			section(c.name+": "+filepath.ToSlash(file), string(terms))
		}
	}
	_, err = io.WriteString(out, text.String())
	return err
}

// linked lists the components of the programs for any of the targets, by name.
func linked(project string, targets []string) ([]*component, error) {
	const format = "{{if .Standard}}Go\t{{.Root}}\t{{.Dir}}" +
		"{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	if len(targets) == 0 {
		return nil, errors.New("name a target, such as linux/amd64")
	}
	byName := map[string]*component{}
	for _, target := range targets {
		system, architecture, _ := strings.Cut(target, "/")
		list := exec.Command("go", "list", "-deps", "-f", format, "./cmd/...")
		list.Dir, list.Stderr = project, os.Stderr
		list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
		packages, err := list.Output()
		if err != nil {
			return nil, fmt.Errorf("listing the packages for %s: %w", target, err)
		}
		for line := range strings.Lines(string(packages)) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			name, root, folder := fields[0], fields[1], fields[2]
			if byName[name] == nil {
				byName[name] = &component{name: name, root: root}
			}
			byName[name].folders = append(byName[name].folders, folder)
		}
	}
	byTheirNames := func(a, b *component) int { return strings.Compare(a.name, b.name) }
	return slices.SortedFunc(maps.Values(byName), byTheirNames), nil
}

// legalFiles returns the terms in each linked folder and those above it, relative to the root. To find none is an error.
func (c *component) legalFiles() ([]string, error) {
	var files []string
	seen := map[string]bool{}
	for _, folder := range c.folders {
		for ; strings.HasPrefix(folder, c.root) && !seen[folder]; folder = filepath.Dir(folder) {
			seen[folder] = true
			entries, err := os.ReadDir(folder)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if !entry.IsDir() && legalFile.MatchString(entry.Name()) && filepath.Ext(entry.Name()) != ".go" {
					files = append(files, filepath.Join(".", strings.TrimPrefix(folder, c.root), entry.Name()))
				}
			}
		}
	}
	if files == nil {
		return nil, fmt.Errorf("%s has no licence file", c.name)
	}
	slices.Sort(files)
	return files, nil
}
