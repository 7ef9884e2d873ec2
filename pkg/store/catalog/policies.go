package catalog

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
	"github.com/belay-engine/belay/pkg/pb"
)

// policies is the copy of the policy file and the pauses. Every node's run reads it, so that takes no lock.
type policies struct {
	inForce atomic.Pointer[policy.InForce]
	// pauses is guarded by the catalog's mu.
	pauses []*pb.Pause
}

func (p *policies) load() policy.InForce {
	if inForce := p.inForce.Load(); inForce != nil {
		return *inForce
	}
	return policy.InForce{}
}

// applyFile keeps the earlier rules if this release cannot read the new ones.
func (p *policies) applyFile(source []byte) (err error) {
	next := policy.InForce{Pauses: p.load().Pauses}
	if len(source) > 0 {
		if next.File, err = policy.Read(source); err != nil {
			return err
		}
	}
	p.inForce.Store(&next)
	return nil
}

func (p *policies) applyPauses(encoded []byte) error {
	stored, next := &pb.Pauses{}, policy.InForce{File: p.load().File}
	if err := proto.Unmarshal(encoded, stored); err != nil {
		return err
	}
	for _, pause := range stored.Pauses {
		if pause.Resumed == 0 {
			next.Pauses = append(next.Pauses, pause.Key)
		}
	}
	p.pauses = stored.Pauses
	p.inForce.Store(&next)
	return nil
}

// InForce implements runner.PolicySource.
func (c *Catalog) InForce() policy.InForce { return c.policies.load() }

// ReadPolicies is policy.Read, and also refuses an expression that does not parse.
func ReadPolicies(source []byte) (*policy.File, error) {
	file, err := policy.Read(source)
	if err != nil {
		return nil, err
	}
	for _, rule := range file.Rules {
		for _, expression := range slices.Concat(rule.Deduplicate, rule.OrderKeys(), cmp.Or(rule.Idempotency, &policy.Idempotency{}).Key) {
			if err := expr.Compile(expression.Source).SyntaxError(); err != nil {
				return nil, &yamlfile.Mistake{Line: expression.Line, Message: err.Error()}
			}
		}
	}
	return file, nil
}

// SavePolicies replaces the policy file. Open executions follow it from their next node on.
func (c *Catalog) SavePolicies(ctx context.Context, file *policy.File) error {
	revision, err := c.streams.Catalog.Put(ctx, policiesKey, []byte(file.Source))
	if err != nil {
		return err
	}
	return c.Await(ctx, revision)
}

// Deployed returns each workflow's published version, or else its saved one.
func (c *Catalog) Deployed(ctx context.Context) (workflows []*workflow.Workflow, err error) {
	for _, stored := range c.Workflows() {
		w, err := c.Definition(ctx, cmp.Or(stored.Published, Saved(stored)))
		if err != nil {
			return nil, err
		}
		workflows = append(workflows, w)
	}
	return workflows, nil
}

// Pauses returns the pauses, oldest first, with those that are being lifted.
func (c *Catalog) Pauses() []*pb.Pause {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.policies.pauses
}

const (
	maxPauses      = 1000
	maxReasonBytes = 300
)

// Pause puts a pause in force, unless it is already.
func (c *Catalog) Pause(ctx context.Context, key, reason string) (pause *pb.Pause, err error) {
	if len(reason) > maxReasonBytes {
		return nil, refuse(ErrInvalid, "the reason is longer than the limit of %d bytes", maxReasonBytes)
	}
	err = c.changePauses(ctx, key, func(present *pb.Pause, others int) (*pb.Pause, error) {
		if others >= maxPauses {
			return nil, refuse(ErrConflict, "there already are %d pauses, which is the limit", maxPauses)
		}
		if pause = present; pause == nil || pause.Resumed != 0 {
			pause = &pb.Pause{Key: key, Since: time.Now().UnixNano()}
		}
		pause.Reason = cmp.Or(reason, pause.Reason)
		return pause, nil
	})
	return pause, err
}

// LiftPause takes a pause out of force, and notes that what it held is still to be woken.
func (c *Catalog) LiftPause(ctx context.Context, key string, spacing time.Duration) (pause *pb.Pause, err error) {
	err = c.changePauses(ctx, key, func(present *pb.Pause, _ int) (*pb.Pause, error) {
		if pause = present; pause == nil {
			return nil, refuse(ErrNotFound, "%s is not paused", key)
		}
		pause.Resumed, pause.Spacing = time.Now().UnixNano(), int64(spacing)
		return pause, nil
	})
	return pause, err
}

// ForgetPause removes a lifted pause, unless it has been put in force again since.
func (c *Catalog) ForgetPause(ctx context.Context, lifted *pb.Pause) error {
	return c.changePauses(ctx, lifted.Key, func(present *pb.Pause, _ int) (*pb.Pause, error) {
		if present.GetResumed() == lifted.Resumed {
			return nil, nil
		}
		return present, nil
	})
}

// changePauses edits one pause atomically. Nil stands for none.
func (c *Catalog) changePauses(ctx context.Context, key string, edit func(present *pb.Pause, others int) (*pb.Pause, error)) error {
	_, err := change(ctx, c, pausesKey, &pb.Pauses{}, func(stored *pb.Pauses) error {
		var present *pb.Pause
		if at := slices.IndexFunc(stored.Pauses, func(pause *pb.Pause) bool { return pause.Key == key }); at >= 0 {
			present = stored.Pauses[at]
			stored.Pauses = slices.Delete(stored.Pauses, at, at+1)
		}
		next, err := edit(present, len(stored.Pauses))
		if next != nil {
			stored.Pauses = append(stored.Pauses, next)
			slices.SortFunc(stored.Pauses, func(a, b *pb.Pause) int { return cmp.Compare(a.Since, b.Since) })
		}
		return err
	})
	return err
}
