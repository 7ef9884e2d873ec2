package manual

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/variable"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

const stdin = "-"

// job is a request with its files read and checked.
type job struct {
	// workflows holds the one to run first.
	workflows []export
	trigger   string
	input     input

	credentials     []credential.Exported
	credentialsPath string
	policies        *policy.File
	variables       variable.Values
}

// export is a workflow with the file that it came from.
type export struct {
	*workflow.Workflow
	path string
}

func (e export) refuse(cause error) error { return &InputError{e.path, cause} }

// tryEdit returns the export with its JSON changed.
func (e export) tryEdit(change func(source *item.Object)) (export, error) {
	source := e.Source.Clone()
	change(source)
	edited, err := workflow.FromValue(source)
	return export{edited, e.path}, err
}

// edit is tryEdit for a change that cannot make a workflow unreadable.
func (e export) edit(change func(source *item.Object)) export {
	edited, _ := e.tryEdit(change)
	return edited
}

func (e export) withID(id string) export {
	return e.edit(func(source *item.Object) { source.SetText("id", id) })
}

func (e export) unpinned() export {
	return e.edit(func(source *item.Object) { source.Delete("pinData") })
}

func (r *Request) prepare() (*job, error) {
	paths := append([]string{r.Workflow, r.Input, r.ErrorWorkflow, r.Credentials, r.Policies, r.VariablesFile}, r.SubWorkflows...)
	if first := slices.Index(paths, stdin); first >= 0 && slices.Contains(paths[first+1:], stdin) {
		return nil, &InputError{shown(stdin), errors.New("only one file can be read from it")}
	}
	library := library{types: engine.NewTypes(r.Nodes)}
	if r.Settings.N8N.URL != "" {
		library.types[node.AnyType] = new(delegate.Offline())
	}
	main, err := r.readMain(&library)
	if err != nil {
		return nil, err
	}
	j := &job{credentialsPath: shown(r.Credentials)}
	plan, err := library.compile(main)
	if err != nil {
		return nil, err
	}
	if main, j.trigger, err = chooseTrigger(main, plan, r.Trigger); err != nil {
		return nil, main.refuse(err)
	}
	j.workflows = []export{main}
	if r.ErrorWorkflow != "" {
		errorWorkflow, err := r.readErrorWorkflow(&library, main)
		if err != nil {
			return nil, err
		}
		j.workflows = []export{withErrorWorkflow(main, errorWorkflow.ID), errorWorkflow}
	}
	if j.workflows, err = r.addSubWorkflows(&library, j.workflows); err != nil {
		return nil, err
	}
	if r.Input != "" {
		if j.input, err = readWhole(r, r.Input, parseInput); err != nil {
			return nil, err
		}
	}
	kind := node.OnManual
	if trigger := plan.Compiled(j.trigger); trigger != nil { // the plan lacks one that was put in
		kind = trigger.Program.Trigger
	}
	if err := j.input.check(kind); err != nil {
		return nil, &InputError{shown(r.Input), err}
	}
	if folder := filepath.Dir(r.Workflow); r.Policies == "" && r.Workflow != stdin {
		r.Policies = policy.FileIn(os.DirFS(folder), folder)
	}
	if r.Policies != "" {
		if j.policies, err = readWhole(r, r.Policies, catalog.ReadPolicies); err != nil {
			return nil, err
		}
	}
	if j.variables, err = r.readVariables(); err != nil {
		return nil, err
	}
	if r.Credentials != "" {
		j.credentials, err = readWhole(r, r.Credentials, credential.ReadExport)
	}
	return j, err
}

// readMain leaves the file's other workflows in the library.
func (r *Request) readMain(library *library) (export, error) {
	all, err := r.readExports(r.Workflow)
	if err != nil {
		return export{}, err
	}
	var names []string
	var chosen []export
	for _, e := range all {
		if names = append(names, e.Name); r.Name == "" || r.Name == e.Name || r.Name == e.ID {
			chosen = append(chosen, e)
		}
	}
	if len(chosen) != 1 {
		return export{}, all[0].refuse(fmt.Errorf("pick one workflow by its name or id with --name; the file holds %s", quoted(names)))
	}
	library.given = all
	main := chosen[0].withID(cmp.Or(chosen[0].ID, "manual"))
	if r.IgnorePinned {
		main = main.unpinned()
	}
	return main, nil
}

func (r *Request) readErrorWorkflow(library *library, main export) (export, error) {
	all, err := r.readExports(r.ErrorWorkflow)
	if err != nil {
		return export{}, err
	}
	errorWorkflow := all[0]
	if len(all) > 1 {
		at := slices.IndexFunc(all, func(e export) bool { return e.ID != "" && e.ID == main.Settings.ErrorWorkflow })
		if at < 0 {
			return export{}, errorWorkflow.refuse(fmt.Errorf("holds %d workflows, and none is the one that settings.errorWorkflow names", len(all)))
		}
		errorWorkflow = all[at]
	}
	plan, err := library.compile(errorWorkflow)
	if err != nil {
		return export{}, err
	}
	if !plan.HandlesFailures() {
		return export{}, errorWorkflow.refuse(errors.New("has no Error Trigger, so it cannot be an error workflow"))
	}
	if errorWorkflow.ID == "" || errorWorkflow.ID == main.ID {
		errorWorkflow = errorWorkflow.withID(main.ID + "-errors")
	}
	return errorWorkflow.unpinned(), nil
}

func withErrorWorkflow(e export, id string) export {
	return e.edit(func(source *item.Object) {
		source.Set("settings", item.AsObject(source.Get("settings")).Clone().SetText("errorWorkflow", id))
	})
}

// readExports names a workflow that has no name after its file.
func (r *Request) readExports(path string) ([]export, error) {
	all, err := readFile(r, path, workflow.ReadFrom)
	exports := make([]export, len(all))
	for i, w := range all {
		if exports[i] = (export{w, shown(path)}); w.Name == "" {
			name := strings.TrimSuffix(filepath.Base(shown(path)), filepath.Ext(path))
			exports[i] = exports[i].edit(func(source *item.Object) { source.SetText("name", name) })
		}
	}
	return exports, err
}

func readFile[T any](r *Request, path string, read func(io.Reader) (T, error)) (result T, err error) {
	var file *os.File
	if path == stdin {
		result, err = read(r.Stdin)
	} else if file, err = os.Open(path); err == nil {
		defer file.Close()
		result, err = read(file)
	}
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	if err != nil {
		return result, &InputError{shown(path), err}
	}
	return result, nil
}

func readWhole[T any](r *Request, path string, parse func([]byte) (T, error)) (T, error) {
	return readFile(r, path, func(file io.Reader) (none T, err error) {
		limit := r.Settings.Limits.ExecutionBytes
		data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
		if len(data) > limit {
			err = fmt.Errorf("larger than the limit of %d bytes for an execution's data (BELAY_MAX_EXECUTION_BYTES)", limit)
		}
		if err != nil {
			return none, err
		}
		return parse(data)
	})
}

func shown(path string) string {
	if path == stdin {
		return "standard input"
	}
	return path
}

func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = fmt.Sprintf("%q", name)
	}
	return strings.Join(list, ", ")
}

// deploy saves everything unpublished, so that no trigger is live, and returns the workflow to run.
func (j *job) deploy(ctx context.Context, into *catalog.Catalog, say func(format string, args ...any)) (*engine.Plan, error) {
	for _, e := range j.workflows {
		if _, err := into.Save(ctx, e.ID, e.Workflow, false); err != nil {
			return nil, refused(e.path, err)
		}
	}
	for _, c := range j.credentials {
		// An export of all n8n's credentials also holds those for nodes that Belay lacks.
		data, notes := credential.Adopt(c.Type, c.Data)
		if notes != nil && !credential.HoldsSecret(c.Type, data) {
			data = c.Data // the unknown field may be the secret, misspelt, and the execution would send without it
		}
		_, err := into.SaveCredential(ctx, cmp.Or(c.ID, catalog.NewID()), c.Name, c.Type, data)
		if err != nil && j.uses(c) {
			return nil, refused(j.credentialsPath, fmt.Errorf("credential %q: %w", c.Name, err))
		}
		for i := 0; i < len(notes) && j.uses(c); i++ {
			say("Credential %q: %s.", c.Name, notes[i])
		}
	}
	if err := j.setVariables(ctx, into, say); err != nil {
		return nil, err
	}
	return into.Runnable(ctx, j.workflows[0].ID)
}

func refused(path string, err error) error {
	if errors.Is(err, catalog.ErrInvalid) {
		return &InputError{path, err}
	}
	return err
}

func (j *job) uses(c credential.Exported) bool {
	for _, e := range j.workflows {
		for _, n := range e.Nodes {
			if ref, ok := n.Credentials[c.Type]; ok && !n.Disabled && (ref.Name == c.Name || ref.ID != "" && ref.ID == c.ID) {
				return true
			}
		}
	}
	return false
}
