// Package guides_test follows each page of docs/guides as its reader would: it types the page's commands
// into a shell, and compares what they print with what the page shows. Only the ports are changed.
package guides_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
)

const (
	root   = "../.."
	folder = root + "/docs/guides"
	// index has the steps that all guides share.
	index = "README.md"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the guides mostly wait
	m.Run()
}

func guides(t *testing.T) (pages []page) {
	files, _ := filepath.Glob(folder + "/*.md") // the pattern is valid
	for _, file := range files {
		if name := filepath.Base(file); name != index {
			pages = append(pages, readPage(t, name))
		}
	}
	if len(pages) == 0 {
		t.Fatal("the guides are gone")
	}
	return pages
}

func TestEachGuideDoesWhatItShows(t *testing.T) {
	shared := readPage(t, index)
	bin := build(t, shared.section(t, "Build"))
	for _, guide := range guides(t) {
		t.Run(guide.name, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, bin)
			for _, part := range []page{shared.section(t, "Set up"), guide, shared.section(t, "Clean up")} {
				for _, s := range part.steps(t) {
					r.follow(s)
				}
			}
			r.follow(step{place: "after the clean-up", command: "wait\n"}) // it returns once nothing is left running
		})
	}
}

func TestEachExcerptIsInTheShop(t *testing.T) {
	var shop strings.Builder
	files, _ := filepath.Glob(root + "/examples/shop/*.yaml") // the pattern is valid
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		shop.Write(text)
	}
	for _, guide := range guides(t) {
		for _, b := range guide.blocks() {
			if b.language == "yaml" && !strings.Contains(shop.String(), b.text) {
				t.Errorf("%s: no file of the shop has these lines", guide.place(b.line))
			}
		}
	}
}

// build follows the steps with another folder in place of bin/, and returns that folder.
func build(t *testing.T, steps page) string {
	// Go's test cache knows only of the files that the test itself looks at.
	for _, sources := range []string{"cmd", "internal", "pkg"} {
		if err := filepath.WalkDir(filepath.Join(root, sources), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	bin := t.TempDir()
	for _, s := range steps.steps(t) {
		command := exec.Command("bash", "-ec", strings.ReplaceAll(s.command, " bin/", ` "$0"/`), bin)
		command.Dir = root
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", s.place, err, output)
		}
	}
	return bin
}

// reader has a terminal in a clone of their own, which holds bin/ and examples/.
type reader struct {
	t        *testing.T
	terminal *terminal
	// ports maps those that the pages and the examples name to free ones.
	ports map[string]string
	ids   ids
}

const usualPorts = "5678|5688|8765|8766"

var usualPort = regexp.MustCompile(`\b(` + usualPorts + `)\b`)

func newReader(t *testing.T, bin string) *reader {
	machine := fleet.ForTest(t)
	r := &reader{t: t, ports: map[string]string{}, ids: ids{}}
	for port := range strings.SplitSeq(usualPorts, "|") {
		address, err := machine.Address()
		if err != nil {
			t.Fatal(err)
		}
		r.ports[port] = fleet.Port(address)
	}
	if err := errors.Join(os.Symlink(bin, machine.Dir+"/bin"), r.copyExamples(machine.Dir)); err != nil {
		t.Fatal(err)
	}
	r.terminal = openTerminal(t, machine.Dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + machine.Dir, "TMPDIR=" + machine.Dir,
		r.onFreePorts("EXAMPLE_API_LISTEN=127.0.0.1:8765"),
		r.onFreePorts("EXAMPLE_MAIL_LISTEN=127.0.0.1:8766"),
	})
	return r
}

func (r *reader) onFreePorts(text string) string {
	return usualPort.ReplaceAllStringFunc(text, func(port string) string { return r.ports[port] })
}

func (r *reader) copyExamples(clone string) error {
	copied := filepath.Join(clone, "examples")
	if err := os.CopyFS(copied, os.DirFS(root+"/examples")); err != nil {
		return err
	}
	return filepath.WalkDir(copied, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(r.onFreePorts(string(text))), 0) // the file keeps its mode
	})
}

// look is a command that changes nothing, and that a reader repeats while Belay works in the background.
var look = regexp.MustCompile(`^((cat|grep|tail) .*services\.log|belay \w+ (list|show|status)\b)`)

// follow lets a command fail only if the page shows Belay's complaint.
func (r *reader) follow(s step) {
	command, shown := r.ids.fillIn(r.onFreePorts(s.command)), r.onFreePorts(s.shown)
	mustFail := strings.Contains("\n"+shown, "\nbelay: ")
	deadline := time.Now().Add(patience / 3)
	for {
		output, succeeded := r.terminal.run(r.t, command)
		if succeeded != mustFail && r.ids.match(shown, output) {
			return
		}
		if !look.MatchString(command) || time.Now().After(deadline) {
			logs, _ := r.terminal.run(r.t, "tail -n 20 *.log\n")
			r.t.Fatalf("%s\n$ %sThe page shows:\n%s\nIt printed (succeeded: %v):\n%s\n%s", s.place, command, shown, succeeded, output, logs)
		}
		time.Sleep(200 * time.Millisecond)
	}
}
