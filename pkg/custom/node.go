// Package custom builds a worker with node types of your own.
//
//	func main() {
//		custom.Main("billing", custom.Node[Charge, Receipt]{Type: "acme.charge", Run: charge})
//	}
//
// The worker registers its types when it starts. Nothing else is rebuilt: the
// fleet hands an execution to the queue for such a node, and takes it back afterwards.
package custom

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Node is a node type that calls a function for each item. The node's
// parameters, with their expressions evaluated, are decoded as JSON into
// Parameters. A Result that encodes as a list gives an item for each element.
type Node[Parameters, Result any] struct {
	// Type is what a workflow's node has under "type", such as "acme.charge".
	Type string
	// Versions are the values of "typeVersion" that it takes. The default is 1.
	Versions []float64
	// Idempotent says that two calls with one key do no more than one. A call
	// whose worker died is then repeated, instead of waiting for an operator's word.
	Idempotent bool
	// Parallel runs several items at once, and goes on with the rest after one fails.
	Parallel bool
	// Run is called once for each try, after its intent is on disk, and never
	// again once its success is. The key is the same in every try and every replay.
	// Ctx holds the try's span, and ends when the execution is stopped or times out.
	//
	// An error leaves in doubt whether the call took effect, unless it comes from Refused or Unavailable.
	Run func(ctx context.Context, key string, parameters Parameters) (Result, error)
}

// Spec describes the type to Belay. With an empty queue, any worker that has the type runs it.
func (n Node[Parameters, Result]) Spec(queue string) node.Spec {
	if n.Versions == nil {
		n.Versions = []float64{1}
	}
	return node.Spec{
		Type: n.Type, Name: n.Type, Versions: n.Versions, Queue: queue,
		Compile: func(config *node.Config) (node.Program, error) {
			parameters := node.NewParam(config.Node.Parameters)
			return node.Program{Parallel: n.Parallel, Each: func(c *node.Context) error { return n.each(c, parameters) }}, nil
		},
	}
}

func (n Node[Parameters, Result]) each(c *node.Context, compiled *node.Param) error {
	request := item.AppendJSON(nil, c.Eval(compiled))
	if c.Err() != nil {
		return c.Err()
	}
	var parameters Parameters
	decoder := json.NewDecoder(bytes.NewReader(request))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&parameters); err != nil {
		return &fault.Error{Code: fault.NodeFailed, Message: fmt.Sprintf("the parameters do not suit %s: %v", n.Type, err), Permanent: true}
	}
	operation := node.Operation{Summary: n.Type, Request: [][]byte{[]byte(n.Type), request}, Effect: node.Write}
	if n.Idempotent {
		operation.Effect = node.Idempotent
	}
	operation.Send = func(ctx context.Context, key string) ([]byte, error) { return n.send(ctx, key, parameters) }
	result, err := c.Do(operation)
	if err != nil {
		return err
	}
	return emit(c, result)
}

// send turns a panic into an error, so that the journal records the try as one in doubt.
func (n Node[Parameters, Result]) send(ctx context.Context, key string, parameters Parameters) (encoded []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicked(n.Type, cause)
		}
	}()
	result, err := n.Run(ctx, key, parameters)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

func emit(c *node.Context, result []byte) error {
	if result == nil { // it counts as done and has no answer: a dry run, or an operator's word
		c.Emit(item.Empty())
		return nil
	}
	value, err := item.Parse(string(result))
	if err != nil {
		return err
	}
	values, isList := value.(item.Array)
	if !isList && !item.IsMissing(value) {
		values = item.Array{value}
	}
	for _, value := range values {
		if item.AsObject(value) == nil {
			value = item.NewObject(1).Set("data", value)
		}
		c.Emit(item.Item{JSON: value})
	}
	return nil
}
