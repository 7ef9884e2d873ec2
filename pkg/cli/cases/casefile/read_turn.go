package casefile

import (
	"math"
	"net/http"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// turn adds the keys that script a model. They are gathered in an object, which the model takes as its provider's answer.
func (r *reader) turn(known yamlfile.Fields) *item.Object {
	script := item.NewObject(0)
	known["say"] = func(n *yaml.Node) { script.Set("say", r.value(n)) }
	known["call"] = func(n *yaml.Node) {
		script.Set("call", item.Array(yamlfile.ListOf(&r.Reader, n, mostValues, r.toolCalls)))
	}
	known["tokens"] = func(n *yaml.Node) { script.Set("tokens", item.Number(r.Whole(n, 0, math.MaxInt32))) }
	return script
}

func (r *reader) toolCalls(n *yaml.Node) item.Value {
	calls := r.value(n)
	if item.AsObject(calls).Len() == 0 {
		r.Refuse(n, "a call gives a tool's name and its arguments, as in {Charge: {order: A7}}")
	}
	return calls
}

// adoptTurn makes a script the answer's body, if it has any key.
func (r *reader) adoptTurn(n *yaml.Node, a *Answer, script *item.Object) {
	switch {
	case script.Len() == 0:
		return
	case !script.Has("say") && !script.Has("call"):
		r.Refuse(n, "an answer with tokens needs say or call")
	case a.Body != nil || a.Raw != nil || a.Trouble != "" || a.Status != http.StatusOK:
		r.Refuse(n, "say and call are a model's whole answer, so they take no body and no status")
	}
	a.Body, a.IsTurn = script, true
}
