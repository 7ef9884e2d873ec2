// Package cases is `belay test`: it runs the cases that lie beside the exports, and says how they came out.
package cases

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/cli/cases/trial"
	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// Request says which cases to run, and how.
type Request struct {
	trial.Bench
	// Paths are case files, and folders to look for them in.
	Paths []string
	// Only, if set, is a part of the names of the cases to run.
	Only             string
	Faults, AllCalls bool
}

// Report is how the cases came out.
type Report []*outcome

// outcome is how one case came out. Its details are lines whose cells tabs divide.
type outcome struct {
	*trial.Trial
	path     string
	problems []string
	details  []string
	skipped  bool
}

// Run runs the cases, and prints each as it ends. An error means that a file is unusable and nothing was run, or that ctx has ended.
func Run(ctx context.Context, request Request, out io.Writer) (Report, error) {
	report, err := request.prepare(ctx)
	if err != nil {
		return nil, err
	}
	unfinished := false
	for _, o := range report {
		if o.skipped = unfinished; !o.skipped {
			err := request.run(ctx, o)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			if err != nil {
				o.problems, unfinished = append(o.problems, err.Error()), errors.Is(err, trial.ErrUnfinished)
			}
		}
		o.print(out)
	}
	report.printTotal(out)
	return report, nil
}

func (r *Request) run(ctx context.Context, o *outcome) error {
	result, err := o.Run(ctx, nil)
	if err != nil {
		if result != nil {
			o.details = account(result)
		}
		return err
	}
	if o.Expect != nil || !r.Faults {
		o.problems = check(o.Case, result)
	}
	o.problems = append(o.problems, unused(result)...)
	if o.problems != nil {
		o.details = append(account(result), row(ending(result)))
		return nil
	}
	if !r.Faults {
		return nil
	}
	found, err := surveyFaults(ctx, o.Trial, result, r.AllCalls)
	if err != nil {
		return err
	}
	if o.Expect == nil && result.Outcome() != "success" {
		o.details = []string{row("With no fault: " + ending(result))}
	}
	o.details = append(o.details, found.lines()...)
	return nil
}

// prepare reads every file before any case runs, so that a mistake is not found late.
func (r *Request) prepare(ctx context.Context) (report Report, err error) {
	var files []string
	for _, path := range r.Paths {
		found, err := filesIn(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		files = append(files, found...)
	}
	folders := map[string]*trial.Folder{}
	for _, path := range distinct(files) {
		dir := filepath.Dir(path)
		cases, err := read(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if folders[dir] == nil {
			if folders[dir], err = r.Open(ctx, dir, append([]string{"."}, r.Paths...)); err != nil {
				return nil, err
			}
		}
		for _, c := range cases {
			if !strings.Contains(strings.ToLower(c.Name), strings.ToLower(r.Only)) {
				continue
			}
			t, err := folders[dir].Prepare(ctx, c, stemOf(filepath.Base(path)))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			report = append(report, &outcome{Trial: t, path: path})
		}
	}
	if report == nil {
		return nil, fmt.Errorf("no case has %q in its name", r.Only)
	}
	return report, nil
}

// stemOf returns what stands before the ending of a case file's name, or "" for any other name.
func stemOf(name string) string {
	for _, ending := range []string{".test.yaml", ".test.yml"} {
		if at := len(name) - len(ending); at > 0 && strings.EqualFold(name[at:], ending) {
			return name[:at]
		}
	}
	return ""
}

func filesIn(path string) ([]string, error) {
	files, err := workflow.FilesNamed(path, func(name string) bool { return stemOf(name) != "" })
	if err == nil && files == nil {
		err = errors.New("the folder holds no file of cases, whose name would end in .test.yaml")
	}
	return files, err
}

func read(path string) ([]*casefile.Case, error) {
	source, err := readFile(path)
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, withPath.Err
	}
	return casefile.Read(source, func(name string) ([]byte, error) {
		// Either slash divides a path, so that a file that was written on Windows works anywhere.
		data, err := readFile(filepath.Join(filepath.Dir(path), strings.ReplaceAll(name, `\`, "/")))
		if len(data) > casefile.MaxBytes {
			return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, casefile.MaxBytes>>20)
		}
		return data, err
	})
}

// readFile takes little more than the limit.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, casefile.MaxBytes+1))
}

// row makes a line of cells, in which users' text stays text.
func row(cells ...string) string { return strings.Join(view.Each(cells, terminal.Cell), "\t") }

func (o *outcome) print(out io.Writer) {
	switch name := terminal.Line(o.Name); {
	case o.skipped:
		fmt.Fprintf(out, "skip  %s\n", name)
	case o.problems != nil:
		fmt.Fprintf(out, "FAIL  %s (%s:%d)\n", name, terminal.Line(o.path), o.Line)
	default:
		fmt.Fprintf(out, "ok    %s\n", name)
	}
	for line := range strings.Lines(o.text()) {
		fmt.Fprint(out, "      ", line)
	}
}

// text is all that there is to say of a case but its name.
func (o *outcome) text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, line := range slices.Concat(view.Each(o.problems, terminal.Cell), o.details) {
		fmt.Fprintln(table, line)
	}
	_ = table.Flush() // it writes to memory
	return text.String()
}

// Failed counts the cases that did.
func (r Report) Failed() int { return r.count(func(o *outcome) bool { return o.problems != nil }) }

func (r Report) skipped() int { return r.count(func(o *outcome) bool { return o.skipped }) }

func (r Report) count(counts func(*outcome) bool) (count int) {
	for _, o := range r {
		if counts(o) {
			count++
		}
	}
	return count
}

func (r Report) printTotal(out io.Writer) {
	total := fmt.Sprint(len(r)-r.Failed()-r.skipped(), " passed")
	if r.Failed() > 0 {
		total += fmt.Sprint(", ", r.Failed(), " failed")
	}
	if r.skipped() > 0 {
		total += fmt.Sprint(", ", r.skipped(), " skipped")
	}
	fmt.Fprintln(out, total)
}
