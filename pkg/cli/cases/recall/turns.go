package recall

import (
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// addSubCalls takes the answers of a run's models and tools from what history keeps of their calls. Prefix names their workflow, if need be.
func (w *writer) addSubCalls(prefix string, r *record, run ran, tries map[client.Place][]client.Attempt) {
	byPlace := map[client.Place][]client.SubCall{}
	var places []client.Place
	w.unknownTools = nil
	for _, call := range r.Calls {
		switch {
		case call.Node != run.node.Name || call.Run != run.index:
		case call.SubNode == chat.UnknownTool:
			w.unknownTools = append(w.unknownTools, item.AsObject(parse(call.Input)).Text("tool"))
		case r.plan.Compiled(call.SubNode) != nil:
			if byPlace[call.Place] == nil {
				places = append(places, call.Place)
			}
			byPlace[call.Place] = append(byPlace[call.Place], call)
		}
	}
	for _, place := range places {
		w.addCallsOf(prefix+place.SubNode, r.plan.Compiled(place.SubNode), byPlace[place], tries[place])
	}
}

// addCallsOf takes one sub-node's calls for one item, each with its failed tries before it.
func (w *writer) addCallsOf(name string, n *engine.Node, calls []client.SubCall, tries []client.Attempt) {
	isModel := calls[0].Kind == client.ModelTurn
	if !isModel && !makesCalls(n) {
		if n.Program.Script.MayCall || nodetype.Has(n.Node, nodetype.Calls) {
			w.note("The answers to the calls of %q are not recorded. Add them under answers.", name)
		}
		return
	}
	if !slices.Contains(w.nodes, name) {
		w.nodes = append(w.nodes, name)
	}
	for i, call := range calls {
		// A replay has made good a turn that failed in an earlier execution.
		isOutdated := call.ExecutionID != calls[len(calls)-1].ExecutionID && isModel
		for len(tries) > 0 && (i+1 == len(calls) || tries[0].StartedAt.Before(calls[i+1].StartedAt.Time)) {
			if cause := tries[0].Error; cause != nil && !isOutdated {
				w.addSubFailure(name, n, call, cause)
			}
			tries = tries[1:]
		}
		if call.Error == nil {
			w.answers[name] = append(w.answers[name], answer{call.Item, w.subSuccess(name, n, call)})
		}
	}
}

func (w *writer) addSubFailure(name string, n *engine.Node, call client.SubCall, cause *client.Failure) {
	fields := item.NewObject(2)
	switch fault.Code(cause.Code) {
	case fault.QuotaExhausted:
		fields.Set("status", item.Number(http.StatusPaymentRequired))
	case fault.ContextTooLong:
		fields.Set("status", item.Number(http.StatusRequestEntityTooLarge))
	case fault.ModelRefused:
		fields.Set("status", item.Number(http.StatusBadRequest)).SetText("body", "content_filter")
	case fault.UnusableAnswer:
		fields.SetText("status", "ok").SetText("say", "")
	default:
		w.addFailure(name, n, call.Item, cause)
		return
	}
	w.answers[name] = append(w.answers[name], answer{call.Item, fields})
}

func (w *writer) subSuccess(name string, n *engine.Node, call client.SubCall) *item.Object {
	output := parse(call.Output)
	if _, isCut := output.(item.String); isCut {
		w.note("An answer of %q was too long for history, so a plain success stands for it.", name)
		return w.success(n, given{})
	}
	if call.Kind == client.ModelTurn {
		return w.turn(item.AsObject(output), call.Tokens.Total())
	}
	got := given{known: true}
	for _, json := range item.AsArray(output) {
		got.items = append(got.items, client.Item{JSON: item.AppendJSON(nil, json)})
	}
	return w.success(n, got)
}

func (w *writer) turn(said *item.Object, tokens int) *item.Object {
	fields := item.NewObject(4).SetText("status", "ok")
	if said.Has("text") {
		fields.Set("say", w.withoutSecrets("", said.Get("text")))
	}
	var calls item.Array
	for _, call := range item.AsArray(said.Get("calls")) {
		tool := item.AsObject(call).Text("tool")
		if slices.Contains(w.unknownTools, tool) {
			tool = chat.UnknownTool
		}
		calls = append(calls, item.NewObject(1).Set(tool, w.withoutSecrets("", item.At(call, "arguments"))))
	}
	if len(calls) == 1 {
		fields.Set("call", calls[0])
	} else if calls != nil {
		fields.Set("call", calls)
	}
	if tokens > 0 {
		fields.Set("tokens", item.Number(tokens))
	}
	return fields
}
