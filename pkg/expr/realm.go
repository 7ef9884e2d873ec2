package expr

import (
	"math/bits"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/expr/locale"
	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/item"
)

// imagesPerDialect bounds the memory of a realm's images.
const imagesPerDialect = 3

// realm is a machine with its images and with what it is working on.
type realm struct {
	machine *sandbox.Machine
	catalog *catalog
	images  []image

	// tenant is the node run whose data the heap holds. With none, the heap must be restored before use.
	tenant    tenant
	idleSince time.Time

	scope *Scope
	share share
	// program is what is running, and learns which libraries it needs.
	program *program
	// faults are the errors behind the exceptions that host functions have thrown.
	faults []error
	script scriptState
}

// realmFunc is a host function with the run of the realm.
type realmFunc func(*realm, arguments) (sandbox.Input, error)

type image struct {
	*sandbox.Image
	dialect   dialect
	libraries librarySet
}

func newRealm(c *catalog, shelf *sandbox.Shelf) (*realm, error) {
	r := &realm{catalog: c}
	var err error
	if r.machine, err = sandbox.New(shelf, r.resolve); err != nil {
		return nil, err
	}
	r.machine.Collate = new(locale.DefaultOrder).Compare
	return r, nil
}

func (r *realm) resolve(name string) sandbox.Function {
	var function realmFunc
	switch name {
	case "library":
		function = (*realm).loadLibrary
	case "hostNames":
		function = func(r *realm, args arguments) (sandbox.Input, error) {
			return sandbox.Data(r.catalog.hostNames(r.catalog.find(args.text(0)))), nil
		}
	default:
		function = r.catalog.function(name)
	}
	return func(args []item.Value) (sandbox.Input, error) {
		result, err := function(r, args)
		if err != nil {
			return r.raise(err)
		}
		return result, nil
	}
}

func (r *realm) loadLibrary(args arguments) (sandbox.Input, error) {
	index := r.catalog.find(args.text(0))
	if r.program != nil {
		r.program.needs.Or(1 << index)
	}
	code, err := r.catalog.compiled[index].compileFile(r.machine, args.text(0), "host, belay")
	return sandbox.Program(code), Halt(err)
}

// reset gives the realm a clean heap, with the wanted libraries loaded.
func (r *realm) reset(d dialect, wanted librarySet) error {
	best, count, last := -1, 0, -1
	for i, image := range r.images {
		if image.dialect != d {
			continue
		}
		count, last = count+1, i
		if image.libraries&wanted == wanted && (best < 0 || image.size() < r.images[best].size()) {
			best = i
		}
	}
	full := count == imagesPerDialect
	if best < 0 || !full && r.images[best].libraries != wanted {
		if full { // the last image grows until it serves all that the others do not
			wanted |= r.images[last].libraries
			r.images = slices.Delete(r.images, last, last+1)
		}
		built, err := r.build(d, wanted)
		if err != nil {
			return err
		}
		best, r.images = len(r.images), append(r.images, image{built, d, wanted})
	}
	r.machine.Restore(r.images[best].Image)
	r.script = scriptState{}
	r.share.loan.Shrink(0)
	if r.share.base = 0; d == scripts {
		r.share.base = realmBytes
	}
	return nil
}

func (i image) size() int { return bits.OnesCount64(uint64(i.libraries)) }

func (r *realm) build(d dialect, wanted librarySet) (*sandbox.Image, error) {
	m := r.machine
	m.Limits = sandbox.Limits{}
	err := m.Boot(func() (sandbox.Bytecode, error) { return r.catalog.kernel.compileFile(m, "kernel", "native, expand") })
	if err != nil {
		return nil, err
	}
	var loaded []string
	for i, l := range r.catalog.libraries {
		if wanted&(1<<i) != 0 {
			loaded = append(loaded, l.name)
		}
		if l.only != "" && l.only != d {
			continue
		}
		if _, err := m.Call("declare", text(l.name), sandbox.Data(textArray(l.globals)), sandbox.Data(textArray(l.methods))); err != nil {
			return nil, err
		}
	}
	if _, err := m.Call("start", text(string(d)), sandbox.Data(textArray(loaded))); err != nil {
		return nil, err
	}
	return m.Save()
}

// enter points the realm at a scope, and starts the clock.
func (r *realm) enter(scope *Scope, p *program, turn *capacity.Turn, limit time.Duration) {
	r.scope, r.program, r.faults = scope, p, nil
	r.share.enter(scope.Ctx, turn)
	r.machine.Limits = sandbox.Limits{Ctx: scope.Ctx, Bytes: scope.Limits.ScriptBytes, Share: &r.share}
	if limit > 0 {
		r.machine.Limits.Deadline = time.Now().Add(limit)
	}
}

// leave lets go of the scope.
func (r *realm) leave() {
	r.scope, r.program, r.faults = nil, nil, nil
	r.share.ctx, r.share.turn = nil, nil
	r.share.loan.Shrink(r.share.loanFor(r.machine.Growth()))
	r.machine.Limits = sandbox.Limits{}
}

// vacate lets go of the tenant and its data.
func (r *realm) vacate() {
	r.tenant, r.script = tenant{}, scriptState{}
	r.machine.Shed()
	r.share.loan.Shrink(0)
}

func (r *realm) close() {
	r.machine.Close()
	r.share.loan.Shrink(0)
}

func text(s string) sandbox.Input { return sandbox.Data(item.String(s)) }

func integer(n int) sandbox.Input { return sandbox.Data(item.Number(n)) }

func boolean(b bool) sandbox.Input { return sandbox.Data(item.Bool(b)) }
