package node

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// ErrSuspended comes from a Host method that cannot answer yet. The node's
// function must return it, and is called again from its start when it can.
var ErrSuspended = errors.New("suspended")

// Postponed comes from an Operation's Send that changed nothing, because the other side
// is away or has no answer yet. The operation is tried again at Until, and spends no try.
type Postponed struct {
	Until time.Time
	Cause error
	// ForWake says that the answer may take days, and that a call to Host.WakeURL brings the next try forward.
	ForWake bool
}

func (p *Postponed) Error() string { return p.Cause.Error() }

// Effect says what repeating an operation would do. Journals store these numbers.
type Effect int32

const (
	// Write may take effect twice if it is sent twice.
	Write Effect = 0
	// Idempotent changes something, and is safe to repeat.
	Idempotent Effect = 1
	// Read changes nothing.
	Read Effect = 2
)

// Operation is one exchange with the outside world.
type Operation struct {
	// Summary is one line for people, such as "POST https://api.example.com/orders".
	Summary string
	// Request is what would be sent, without credentials. Its hash tells a
	// repeat from another request, and a dry run prints it.
	Request [][]byte
	Effect  Effect
	// Host is whom it calls, as host:port. Policies and pauses go by it.
	Host string
	// Along are the callees of the sub-nodes that go with a delegated call. A pause of any of them holds it.
	Along []policy.Callee
	// Delegated is true if it has n8n run the node, with all its sub-nodes.
	Delegated bool
	// Send does the work, once, and returns a result that the node can decode
	// later. A *fault.Error says by its Delivery whether the request arrived;
	// any other error leaves that in doubt.
	Send func(ctx context.Context, idempotencyKey string) ([]byte, error)

	// Remote, if set, takes the place of Send. Joins lets it share one call with the operations of the node's other items.
	Remote Remote
	Joins  bool
	// SeveralEffects says that a failure may come after some of its writes, and does not tell which.
	SeveralEffects bool

	// A test calls Send only if OverHTTP is set, which says that all its requests go through the package outbound.
	// Otherwise Pretend gives what Send would for a reply. Without either, the result is the reply's body as JSON.
	OverHTTP bool
	Pretend  func(idempotencyKey string, reply Reply) ([]byte, error)
	// Internal says that Send reaches only Belay's own stores. A test has those too, so it stands in for nothing.
	Internal bool
	// FollowsUp says that it only asks what came of an earlier operation, and does not reach the node's service. No limit or breaker holds it.
	FollowsUp bool
}

type keyHeaderKey struct{}

// WithKeyHeader tells a Send which header carries its idempotency key.
func WithKeyHeader(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, keyHeaderKey{}, name)
}

// KeyHeader returns the header in which a Send is to put its idempotency key, or "" for none.
func KeyHeader(ctx context.Context) string {
	switch name, chosen := ctx.Value(keyHeaderKey{}).(string); {
	case !chosen:
		return "Idempotency-Key"
	case name != policy.NoHeader:
		return name
	}
	return ""
}

// Child is a request to run another workflow.
type Child struct {
	// WorkflowID names a deployed workflow; Definition, if set, is the JSON of one instead.
	WorkflowID string
	Definition []byte
	Items      []item.Item
	// Detached children are started and not awaited.
	Detached bool
}

// Wait is a request to pause.
type Wait struct {
	// Until is when the wait ends, or the zero time for never.
	Until time.Time
	// ForCall lets a call to the execution's resume URL end it sooner, through the node's Webhook.
	ForCall bool
}

// Conversation is a list of exchanges that the whole fleet shares. Its methods belong in the Send of an Internal operation.
type Conversation interface {
	// Exchanges returns them, oldest first.
	Exchanges(context.Context) ([][]byte, error)
	// Add appends one, unless it has under that key before. Length is how many are to be kept, within the store's bounds.
	Add(ctx context.Context, idempotencyKey string, exchange []byte, length int) error
}

// Progress is the latest change to the outside world that earlier tries have made for an item, or may have.
type Progress int

// Who made that change.
const (
	NothingDone Progress = iota
	DoneByNode
	DoneBySubNode
	DoneInN8n
)

// Host is what the worker does for a node.
type Host interface {
	// Do journals an operation and sends it, or returns its recorded result. A
	// nil result without an error means that the operation counts as done but
	// has no answer: in a dry run, or when an operator settled it.
	Do(Operation) ([]byte, error)
	// RunChild returns the items of the child's last node. One that descends from
	// exactly one of the Child's items has that item's lineage, and any other has none.
	RunChild(Child) ([]item.Item, error)
	// CallSubNode runs another node of the workflow, and returns its first output. The sub-node has
	// its own tries, rules, credentials and keys. Once it has succeeded, a further try of the caller gets the same items.
	CallSubNode(SubCall) ([]item.Item, error)
	// Progress lets a node that has two ways to do its work go on in the one that it has taken.
	Progress() Progress
	// Alongside says that the next operation is asked for before the outcome of the previous one can be seen,
	// as with Promise.all. Its success then does not make that one's failure final.
	Alongside()
	// IsPaused reports whether an operator holds back calls to a host, given as host:port.
	IsPaused(host string) bool
	// Wait returns the items of the call that ended the wait, or nil when its time came.
	Wait(Wait) ([]item.Item, error)
	// WakeURL returns the URL at which a POST has an operation that was postponed ForWake tried again at once.
	// Such a call carries nothing and ends no Wait, so one that is late or repeated does no harm.
	WakeURL() string
	// Respond answers the webhook's caller once this node's run is committed. The first answer counts.
	Respond(Response)

	// Credential returns the stored fields of the node's credential of a type. Nodes use Context.Credential, which evaluates them.
	Credential(credentialType string) (*item.Object, error)
	// UpdateCredential changes those fields for the whole fleet, as when a token is
	// refreshed. The function is called once, while no other worker's is.
	UpdateCredential(credentialType string, change func(*item.Object) (*item.Object, error)) error
	// Conceal keeps further texts, such as a fresh token, out of history.
	Conceal(secrets ...string)
	// Remember atomically changes a value that the workflow keeps across
	// executions. The function may be called more than once, and again after a
	// crash with what it wrote; World.IdempotencyKey tells such a repeat.
	Remember(key string, change func(old []byte) ([]byte, error)) error
	// Conversation returns the workflow's session of Simple Memory that has a key.
	Conversation(key string) Conversation
	// Stores returns the addresses of Belay's own stores, which no node may dial.
	Stores() []netip.AddrPort
}

// Do is Host.Do, unless a parameter could not be read.
func (c *Context) Do(op Operation) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return c.Host.Do(op)
}
