package manual

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// library is where sub-workflows are looked for.
type library struct {
	types engine.Types
	// given come from the command line, and siblings, once needed, from the workflow's folder.
	given, siblings []export
}

func (l *library) compile(e export) (*engine.Plan, error) {
	plan, err := l.types.Compile(e.Workflow, "")
	if err != nil {
		return nil, e.refuse(err)
	}
	return plan, nil
}

// addSubWorkflows appends all that the workflows are known to call, however
// indirectly, and then the rest of what was given, which an expression may name.
func (r *Request) addSubWorkflows(l *library, workflows []export) ([]export, error) {
	if err := r.readGiven(l); err != nil {
		return nil, err
	}
	has := func(id string) bool { return slices.ContainsFunc(workflows, func(e export) bool { return e.ID == id }) }
	for i := 0; i < len(workflows); i++ {
		caller := workflows[i]
		plan, err := l.compile(caller)
		if err != nil {
			return nil, err
		}
		for _, n := range plan.Nodes {
			for _, id := range plan.Compiled(n.Name).Program.Children {
				if has(id) || n.Pinned != nil {
					continue
				}
				child, err := r.find(l, id)
				if err != nil {
					return nil, caller.refuse(fmt.Errorf("node %q: %w", n.Name, err))
				}
				workflows = append(workflows, child.unpinned())
			}
		}
	}
	for _, e := range l.given {
		if e.ID != "" && !has(e.ID) {
			workflows = append(workflows, e.unpinned())
		}
	}
	return workflows, nil
}

func (r *Request) readGiven(l *library) error {
	for _, argument := range r.SubWorkflows {
		id, path, renamed := strings.Cut(argument, "=")
		if _, err := os.Stat(argument); err == nil || !renamed {
			path, renamed = argument, false
		}
		files, err := workflow.Files(path)
		if err != nil {
			return &InputError{path, err}
		}
		var found []export
		for _, file := range files {
			exports, err := r.readExports(file)
			if err != nil && file == path { // a folder may hold other JSON, such as input files
				return err
			}
			found = append(found, exports...)
		}
		switch {
		case renamed && len(found) != 1:
			return &InputError{path, fmt.Errorf("holds %d workflows, so none can be given the id %q", len(found), id)}
		case renamed:
			found[0] = found[0].withID(id)
		case len(found) == 1 && found[0].ID == "":
			return found[0].refuse(errors.New("has no id to be called by; give one with --sub-workflow ID=FILE"))
		}
		l.given = append(l.given, found...)
	}
	return nil
}

func (r *Request) find(l *library, id string) (export, error) {
	found := withThatID(l.given, id)
	if found == nil && r.Workflow != stdin {
		if l.siblings == nil {
			l.siblings = r.readSiblings()
		}
		found = withThatID(l.siblings, id)
	}
	if found == nil {
		return export{}, fmt.Errorf("it runs workflow %q, which is in no file beside this one; give it with --sub-workflow %s=FILE", id, id)
	}
	for _, other := range found[1:] {
		if !item.Equal(other.Source, found[0].Source) {
			return export{}, fmt.Errorf("it runs workflow %q, and both %s and %s have that id; pick one with --sub-workflow FILE", id, found[0].path, other.path)
		}
	}
	return found[0], nil
}

func withThatID(exports []export, id string) (found []export) {
	for _, e := range exports {
		if e.ID == id {
			found = append(found, e)
		}
	}
	return found
}

// readSiblings passes over what it cannot read, since nobody said that those files are workflows.
func (r *Request) readSiblings() (siblings []export) {
	folder := filepath.Dir(r.Workflow)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".json") {
			exports, _ := r.readExports(filepath.Join(folder, entry.Name()))
			siblings = append(siblings, exports...)
		}
	}
	return siblings
}
