package expr

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

const (
	// idleLife is how long an unused realm is kept, so an idle worker has none.
	idleLife = 5 * time.Second
	// worthKeeping is how much of a tenant's data makes others pass its realm by.
	worthKeeping = 128 << 10
)

// realms is the process's pool.
var realms pool

// pool holds the realms that are not running. One that has evaluated an
// expression keeps that node run's data, so that the next item need not copy
// it again; but anyone may take it, and no result depends on who does.
type pool struct {
	once  sync.Once
	index *catalog
	shelf sandbox.Shelf

	mu      sync.Mutex
	idle    []*realm // the oldest first
	reaping bool
}

// tenant identifies one run of a node on one input.
type tenant struct {
	session *Session
	node    *workflow.Node
	run     int
	input   *item.Item
	count   int
}

func tenantOf(scope *Scope) tenant {
	t := tenant{session: scope.Session, node: scope.Node}
	if scope.Runs != nil {
		t.run = len(scope.Runs.All())
	}
	if items := scope.Items(); len(items) > 0 {
		t.input, t.count = &items[0], len(items)
	}
	return t
}

func (p *pool) catalog() *catalog {
	p.once.Do(func() { p.index = newCatalog() })
	return p.index
}

func maxIdle() int { return 4 + 2*runtime.GOMAXPROCS(0) }

// get returns the tenant's realm as it was left, or else a clean one.
func (p *pool) get(t tenant, d dialect, needs librarySet) (r *realm, err error) {
	if r = p.take(t); r == nil {
		if r, err = newRealm(p.catalog(), &p.shelf); err != nil {
			return nil, err
		}
	}
	if r.tenant == t && t != (tenant{}) {
		return r, nil
	}
	r.tenant = t
	if err := r.reset(d, needs); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (p *pool) take(t tenant) *realm {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.idle {
		if t.session != nil && r.tenant.session == t.session && r.tenant.run < t.run {
			r.vacate() // its node has finished
		}
	}
	chosen := -1
	for i, r := range slices.Backward(p.idle) {
		if r.tenant == t {
			chosen = i
			break
		}
		if chosen < 0 && (r.tenant == tenant{} || r.machine.Growth() < worthKeeping) {
			chosen = i
		}
	}
	if chosen < 0 {
		if len(p.idle) < maxIdle() {
			return nil
		}
		chosen = 0
	}
	r := p.idle[chosen]
	p.idle = slices.Delete(p.idle, chosen, chosen+1)
	return r
}

// put takes a realm back. Its heap stays its tenant's only if it is as good as new.
func (p *pool) put(r *realm, unchanged bool) {
	r.leave()
	if r.machine.Broken() {
		r.close()
		return
	}
	if !unchanged {
		r.vacate()
	}
	r.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, r)
	if len(p.idle) > maxIdle() {
		p.closeOldest()
	}
	if !p.reaping {
		p.reaping = true
		time.AfterFunc(idleLife, p.reap)
	}
}

func (p *pool) closeOldest() {
	p.idle[0].close()
	p.idle = slices.Delete(p.idle, 0, 1)
}

func (p *pool) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 && time.Since(p.idle[0].idleSince) >= idleLife {
		p.closeOldest()
	}
	if p.reaping = len(p.idle) > 0; p.reaping {
		time.AfterFunc(idleLife, p.reap)
	}
}

// evict frees the data that a session's expressions left behind.
func (p *pool) evict(s *Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.idle {
		if r.tenant.session == s {
			r.vacate()
		}
	}
}
