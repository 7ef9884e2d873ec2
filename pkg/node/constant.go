package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
)

var variablePattern = regexp.MustCompile(`\$(?:[a-zA-Z]\w*|\()`)

// Constant evaluates a parameter that is needed before any execution exists,
// such as a webhook's path. Every process compiles a workflow for itself and all
// must agree, so chance is seeded by the workflow and the node, and the clock is refused.
func (c *Config) Constant(path string) (item.Value, error) {
	p := c.Param(path)
	if !p.Dynamic() {
		return p.Raw(), nil
	}
	for _, name := range variablePattern.FindAllString(item.JSON(p.Raw()), -1) {
		if !slices.Contains([]string{"$workflow", "$if", "$ifEmpty", "$min", "$max", "$jmespath"}, name) {
			return nil, Unsupported("%.40s in %s", name, path)
		}
	}
	world := &constantWorld{chance: rand.NewChaCha8(sha256.Sum256([]byte(c.Workflow.ID + "/" + c.Node.Name)))}
	limits, session := policy.DefaultLimits(), &expr.Session{}
	defer session.Close()
	shared := &expr.Execution{
		Workflow: c.Workflow, Timezone: cmp.Or(c.Workflow.Settings.Timezone, time.UTC),
		Runs: &journal.Runs{}, Limits: &limits, Session: session,
	}
	value, err := p.eval(&expr.Scope{Execution: shared, Ctx: context.Background(), Node: c.Node, World: world})
	if err != nil {
		return nil, fmt.Errorf("parameter %s: %w", path, err)
	}
	if world.clockRead {
		return nil, Unsupported("the current time in %s", path)
	}
	return value, nil
}

// constantWorld is the world outside any execution.
type constantWorld struct {
	chance    rand.Source
	clockRead bool
}

func (w *constantWorld) Now() time.Time {
	w.clockRead = true
	return time.Unix(0, 0)
}

func (w *constantWorld) Random() uint64                  { return w.chance.Uint64() }
func (*constantWorld) IdempotencyKey() string            { return "" }
func (*constantWorld) ResumeURL() string                 { return "" }
func (*constantWorld) StaticData() (*item.Object, error) { return item.NewObject(0), nil }
func (*constantWorld) SetStaticData(*item.Object)        {}
func (*constantWorld) CustomData() *item.Object          { return item.NewObject(0) }
func (*constantWorld) SetCustomData(string, string)      {}
func (*constantWorld) Log(string)                        {}
