package node

import (
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// Role is what a sub-node is to the node that it serves. It is n8n's name for their kind of connection.
type Role string

// The roles that Belay's nodes call on.
const (
	AsModel  Role = "ai_languageModel"
	AsTool   Role = "ai_tool"
	AsMemory Role = "ai_memory"
	AsParser Role = "ai_outputParser"
)

// Service is what a sub-node offers. The nodes of a role agree on its type.
type Service interface{ Role() Role }

// SubNode is an enabled node that is attached to another.
type SubNode struct {
	*workflow.Node
	// Role and Input say where it is attached.
	Role  Role
	Input int
	// Program has no Service if the sub-node cannot be called by itself, and Problem then says why.
	Program Program
	Problem error
}

// Request is what a node asks of a sub-node, which finds it in its Context.
type Request interface {
	// Identity tells the request from any other.
	Identity() []byte
	// Shown is what history keeps of it. If that is nil, history leaves the call out.
	Shown() item.Value
}

// Arguments is a call of a tool. The tool's expressions read Values with $fromAI.
type Arguments struct {
	// Tool is the name that the model used. One sub-node may offer several.
	Tool   string
	Values *item.Object
	// Stepwise is true if an agent from version 3 calls. n8n gives some tools another input under those.
	Stepwise bool
	// Note is what the sub-node noted of the tool when it offered it. It may be nil.
	Note *item.Object
}

// Identity implements Request.
func (a Arguments) Identity() []byte { return item.AppendJSON([]byte(a.Tool), a.Values) }

// Shown implements Request.
func (a Arguments) Shown() item.Value { return a.Values }

// ResponseField is the one field in the item of a tool that gives a text.
const ResponseField = "response"

// SubCall is a call to a sub-node.
type SubCall struct {
	Node string
	// Item is the sub-node's one input item.
	Item item.Item
	// Request may be nil.
	Request Request
	Need    Need
	// Refusal is set for a call of a tool that is only recorded, as failed. Its Node need not exist.
	Refusal *fault.Error
}

// Need says what the caller does if a sub-node fails.
type Need int

const (
	// Needed makes the failure the caller's own.
	Needed Need = iota
	// Optional goes on without it. The failure counts as handled, and no retry or replay makes the call again.
	Optional
	// Preferred turns to a Fallback, and so waits for no open breaker.
	Preferred
	// Fallback is Needed, after a Preferred call has failed. Its success makes that failure a handled one.
	Fallback
)

// Survivable is the failure of an Optional or a Preferred call from which the caller may go on. Any other
// error must end the caller's try: the sub-node waits, or has left a write in doubt or other work for an operator.
type Survivable struct{ Cause *fault.Error }

func (s *Survivable) Error() string { return s.Cause.Message }
func (s *Survivable) Unwrap() error { return s.Cause }

// Turn is what history keeps of a model's answer.
type Turn struct {
	// Provider is OpenTelemetry's name for it, such as "openai". Model is the one that was asked for.
	Provider, Model           string
	InputTokens, OutputTokens int
	// Shown stands in for the sub-node's items.
	Shown item.Value
}
