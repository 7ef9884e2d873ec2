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
	// Patience is how much real time one test run may take.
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
	// outside is true if it lies beside the folder, under policies further up.
	outside bool
}

func isOutside(e export) bool { return e.outside }

// Open reads a folder. Without policies of its own it has the nearest above it, up to one of the tops, and can call all the exports below those.
func (b Bench) Open(ctx context.Context, path string, tops []string) (*Folder, error) {
	f, file, root := &Folder{Bench: b}, policiesOver(path, tops), path
	if file != "" {
		root = filepath.Dir(file)
	}
	if err := f.readAll(path, func(string) bool { return true }); err != nil {
		return nil, err
	}
	if near := len(f.exports); root != filepath.Clean(path) {
		if err := f.readAll(root, func(file string) bool { return !isWithin(file, path) }); err != nil {
			return nil, err
		}
		for i := range f.exports[near:] {
			f.exports[near+i].outside = true
		}
	}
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

func policiesOver(path string, tops []string) string {
	for {
		file, above := policy.FileIn(os.DirFS(path), path), filepath.Join(path, "..")
		mayRise := !isWithin(above, path) && slices.ContainsFunc(tops, func(top string) bool { return isWithin(above, top) })
		if file != "" || !mayRise {
			return file
		}
		path = above
	}
}

// isWithin reports whether a path is a folder, or lies below it.
func isWithin(path, folder string) bool {
	path, _ = filepath.Abs(path) // Rel fails for what this leaves empty
	folder, _ = filepath.Abs(folder)
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

func (f *Folder) readAll(folder string, takes func(file string) bool) error {
	files, err := workflow.Files(folder)
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	for _, file := range files {
		if !takes(file) {
			continue
		}
		if err := f.read(file); err != nil { // it may be a body that a case sends
			f.unread = append(f.unread, fmt.Sprintf("%s: %v", file, err))
		}
	}
	return nil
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
		f.exports = append(f.exports, export{Workflow: w, path: path})
	}
	return nil
}

func stemOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// readPolicies leaves jitter out, so that every test run has the same delays.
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

// only returns the one export that fits, and looks outside the folder only if none in it does.
func (f *Folder) only(what string, fits func(export) bool) (export, error) {
	found := slices.DeleteFunc(slices.Clone(f.exports), func(e export) bool { return !fits(e) })
	if len(found) > 0 && !found[0].outside {
		found = slices.DeleteFunc(found, isOutside)
	}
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
