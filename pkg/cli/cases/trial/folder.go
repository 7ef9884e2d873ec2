package trial

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Bench is what all runs have in common.
type Bench struct {
	Settings runner.Settings
	// Nodes may add to the built-in types.
	Nodes []node.Spec
	// Patience is how much real time one run may take.
	Patience time.Duration
}

// Folder is the exports in and below a folder, and its policies, as `belay apply` would deploy them.
type Folder struct {
	Bench
	exports  []export
	policies *policy.File
	// unread says why each other JSON file is no export.
	unread []string
}

type export struct {
	*workflow.Workflow
	path string
}

// Open reads a folder.
func (b Bench) Open(ctx context.Context, path string) (*Folder, error) {
	f := &Folder{Bench: b}
	files, err := workflow.Files(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, file := range files {
		if err := f.read(file); err != nil { // it may be a body that a case sends
			f.unread = append(f.unread, fmt.Sprintf("%s: %v", file, err))
		}
	}
	file := policy.FileIn(os.DirFS(path), path)
	if file == "" {
		return f, nil
	}
	var problem error
	if err := inVirtualTime(ctx, unbounded, func() { problem = f.readPolicies(file) }); err != nil {
		return nil, err
	}
	if problem != nil {
		return nil, fmt.Errorf("%s: %w", file, problem)
	}
	return f, nil
}

func (f *Folder) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	all, err := workflow.ReadFrom(file)
	if err != nil {
		return err
	}
	for _, w := range all {
		w.Name = cmp.Or(w.Name, stemOf(path))
		if w, err = catalog.Normalize(w, catalog.IDOf(w)); err != nil {
			return err
		}
		f.exports = append(f.exports, export{w, path})
	}
	return nil
}

func stemOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// readPolicies leaves jitter out, so that every run has the same delays.
func (f *Folder) readPolicies(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if f.policies, err = catalog.ReadPolicies(source); err != nil {
		return err
	}
	for _, rule := range f.policies.Rules {
		if rule.Retry != nil {
			rule.Retry.Backoff.Jitter = 0
		}
	}
	return nil
}

// only returns the one export that fits.
func (f *Folder) only(what string, fits func(export) bool) (export, error) {
	found := slices.DeleteFunc(slices.Clone(f.exports), func(e export) bool { return !fits(e) })
	switch {
	case len(found) > 1:
		return export{}, fmt.Errorf("both %s and %s hold %s", found[0].path, found[1].path, what)
	case len(found) == 1:
		return found[0], nil
	case f.unread != nil:
		return export{}, fmt.Errorf("no export beside the case file holds %s; these could not be read: %s", what, strings.Join(f.unread, "; "))
	}
	return export{}, fmt.Errorf("no export beside the case file holds %s", what)
}

func (f *Folder) hasNode(name string) bool {
	return slices.ContainsFunc(f.exports, func(e export) bool {
		return slices.ContainsFunc(e.Nodes, func(n *workflow.Node) bool { return Place{e.Name, n.Name}.Is(name) })
	})
}
