package verify

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// What a difference can depend on.
const (
	theClock     = "the clock"
	chance       = "chance"
	staticData   = "static data"
	identity     = "the execution's own address or key"
	variables    = "$vars or $env"
	storedFile   = "a file whose content n8n's API does not give"
	errorWording = "the wording of an error"
)

var (
	errRefused    = errors.New("nothing is sent while verifying")
	readsVariable = regexp.MustCompile(`\$(?:vars|env)\b`)
	readsFile     = regexp.MustCompile(`(?i)binary`)
)

// world is the Host and the World of one node's run.
type world struct {
	*rerun
	now time.Time
	// read names what the node has read that the record does not hold.
	read []string
	// stop ends the run, so that a script cannot catch a refusal and try again.
	stop context.CancelCauseFunc
}

// noteUnknowns covers what a node reads without going through World.
func (w *world) noteUnknowns(scope *expr.Scope) {
	parameters := item.JSON(scope.Node.Parameters)
	if readsVariable.MatchString(parameters) {
		w.note(variables)
	}
	if !readsFile.MatchString(parameters) && !nodetype.Has(scope.Node, nodetype.ReadsFile) {
		return
	}
	for _, it := range slices.Concat(scope.Inputs...) {
		if slices.ContainsFunc(it.Files, lacksContent) {
			w.note(storedFile)
		}
	}
}

func (w *world) note(what string) {
	if !slices.Contains(w.read, what) {
		w.read = append(w.read, what)
	}
}

// Now starts where n8n's clock stood, so that dates agree, and moves on, so that a script which watches it ends.
func (w *world) Now() time.Time {
	w.note(theClock)
	now := w.now
	w.Skip(time.Millisecond)
	return now
}

func (w *world) Skip(d time.Duration) { w.now = w.now.Add(d) }

func (w *world) Random() uint64 {
	w.note(chance)
	return rand.Uint64()
}

func (w *world) IdempotencyKey() string {
	w.note(identity)
	return ""
}

func (w *world) ResumeURL() string { return w.IdempotencyKey() }

func (w *world) StaticData() (*item.Object, error) {
	w.note(staticData)
	return w.staticData, nil
}

func (w *world) SetStaticData(data *item.Object) { w.staticData = data }
func (w *world) CustomData() *item.Object        { return w.customData }
func (w *world) SetCustomData(key, value string) {
	w.customData = w.customData.Clone().SetText(key, value)
}
func (*world) Log(string) {}

func (w *world) refuse() error {
	w.stop(errRefused)
	return errRefused
}

// Wait ends at once, unless it is for a call, whose items only the record has.
func (w *world) Wait(wait node.Wait) ([]item.Item, error) {
	if wait.ForCall {
		return nil, w.refuse()
	}
	return nil, nil
}

func (w *world) Do(node.Operation) ([]byte, error)        { return nil, w.refuse() }
func (w *world) RunChild(node.Child) ([]item.Item, error) { return nil, w.refuse() }
func (w *world) Credential(string) (*item.Object, error)  { return nil, w.refuse() }

func (w *world) UpdateCredential(string, func(*item.Object) (*item.Object, error)) error {
	return w.refuse()
}

func (w *world) Remember(string, func([]byte) ([]byte, error)) error { return w.refuse() }

// Conversation is asked for only by an operation that is sent, and none is.
func (*world) Conversation(string) node.Conversation { return nil }

func (w *world) CallSubNode(node.SubCall) ([]item.Item, error) { return nil, w.refuse() }

func (*world) Progress() node.Progress { return node.NothingDone }
func (*world) Alongside()              {}
func (*world) WakeURL() string         { return "" }

func (*world) IsPaused(string) bool     { return false }
func (*world) Respond(node.Response)    {}
func (*world) Conceal(...string)        {}
func (*world) Stores() []netip.AddrPort { return nil }
