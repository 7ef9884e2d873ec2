package recall

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// answer is one that an item's call got. A journal drops a result once the node's output has taken its place, so it is read back from that.
type answer struct {
	item   int
	fields *item.Object
}

func isRequest(n *engine.Node) bool {
	return nodetype.Is(n.Node, "httpRequest") && !n.Program.Delegated
}

func makesCalls(n *engine.Node) bool {
	return !n.Disabled && (isRequest(n) || n.Program.Delegated || nodetype.Has(n.Node, nodetype.Messenger|nodetype.Database))
}

// triesByPlace keeps, of each item, the tries of the latest execution that tried it.
func (r *record) triesByPlace() map[client.Place][]client.Attempt {
	tries := map[client.Place][]client.Attempt{}
	for _, try := range r.Attempts {
		earlier := tries[try.Place]
		if len(earlier) > 0 && earlier[0].ExecutionID != try.ExecutionID {
			earlier = nil
		}
		tries[try.Place] = append(earlier, try)
	}
	return tries
}

func (w *writer) addAnswers(name string, r *record, run ran, tries map[client.Place][]client.Attempt) {
	if run.node.Program.Script.MayCall {
		w.note("The script of %q may make calls, whose answers are not recorded. Add them under answers.", name)
	}
	if run.ExecutionIndex == 0 || !makesCalls(run.node) {
		return
	}
	if item.At(run.node.Parameters, "options", "pagination") != nil {
		w.note("The pages of %q are not recorded apart. Give it an answer for each page.", name)
	}
	if w.answers[name] == nil {
		w.nodes = append(w.nodes, name)
	}
	for index, given := range r.outputsByItem(run) {
		succeeded := true
		for _, try := range tries[client.Place{Node: run.node.Name, Run: run.index, Item: index}] {
			if succeeded = try.Error == nil; !succeeded {
				w.addFailure(name, run.node, index, try.Error)
			}
		}
		if succeeded {
			w.answers[name] = append(w.answers[name], answer{index, w.success(run.node, given)})
		}
	}
}

// given is what one call made a node give.
type given struct {
	items  []client.Item
	output int
	// known is false if the run failed, and so left no items.
	known bool
}

// outputsByItem has an element for each item, or just one if the node makes one call for all.
func (r *record) outputsByItem(run ran) []given {
	count, each := 1, run.node.Program.Each != nil && !run.node.ExecuteOnce
	if each {
		count = r.inputsOf(run)
	}
	all := slices.Repeat([]given{{known: run.Data != nil}}, count)
	if run.Data == nil {
		return all
	}
	for output, items := range run.Data.Main {
		for _, it := range items {
			index := 0
			if each && len(it.PairedItem) > 0 {
				index = min(it.PairedItem[0].Item, count-1)
			}
			all[index].items, all[index].output = append(all[index].items, it), output
		}
	}
	return all
}

// inputsOf counts the items that a run got. An undo's branch begins with one item of a run that may have had many.
func (r *record) inputsOf(run ran) int {
	if len(run.Source) == 0 || run.Source[0] == nil {
		return 1
	}
	source := run.Source[0]
	beginsUndo := func(undo client.Undo) bool { return undo.By == run.node.Name }
	earlier := r.Data.ResultData.RunData[source.PreviousNode][source.PreviousNodeRun]
	if earlier.Data == nil || slices.ContainsFunc(r.Undos, beginsUndo) {
		return 1
	}
	return max(len(earlier.Data.Main[source.PreviousNodeOutput]), 1)
}

func (w *writer) success(n *engine.Node, got given) *item.Object {
	fields := item.NewObject(3).SetText("status", "ok")
	if isMessage := !n.Program.Delegated && nodetype.Has(n.Node, nodetype.Messenger); isMessage || !got.known {
		return fields
	}
	list := item.Array{}
	for _, it := range got.items {
		list = append(list, w.withoutSecrets("", parse(it.JSON)))
	}
	if n.Program.Delegated && got.output > 0 {
		fields.Set("output", item.Number(got.output))
	}
	if len(list) != 1 {
		return fields.Set("body", list)
	}
	if isRequest(n) {
		return w.response(n, item.AsObject(list[0]), firstFile(got.items[0]))
	}
	return fields.Set("body", list[0])
}

// response undoes what an HTTP Request node does to make one item of it.
func (w *writer) response(n *engine.Node, it *item.Object, downloaded *file) *item.Object {
	fields, headers := item.NewObject(3).SetText("status", "ok"), item.NewObject(0)
	options := item.AsObject(item.At(n.Parameters, "options", "response", "response"))
	format, property := options.Text("responseFormat"), cmp.Or(options.Text("outputPropertyName"), "data")
	var body item.Value = it
	if item.Truthy(options.Get("fullResponse")) {
		fields.Set("status", it.Get("statusCode"))
		headers, body = w.headers(item.AsObject(it.Get("headers"))), it.Get("body")
	}
	switch text, isText := it.Get(property).(item.String); {
	case downloaded != nil:
		headers.SetText("content-type", downloaded.mimeType)
		fields.Set("raw", w.rawWithoutSecrets(downloaded.data))
	case isText && (format == "text" || body == nil):
		fields.Set("raw", w.rawWithoutSecrets([]byte(text)))
	case body != nil:
		fields.Set("body", body)
	}
	setUnlessEmpty(fields, "headers", headers)
	return fields
}

// addFailure adds nothing for a try that failed before it made a call.
func (w *writer) addFailure(name string, n *engine.Node, index int, cause *client.Failure) {
	troubles := map[string]casefile.Trouble{
		"ETIMEDOUT": casefile.Timeout, "ECONNRESET": casefile.Dropped, string(fault.OutcomeUnknown): casefile.Crash,
		"ECONNREFUSED": casefile.Unreachable, "ENOTFOUND": casefile.Unreachable, "EAI_AGAIN": casefile.Unreachable,
		"EHOSTUNREACH": casefile.Unreachable, "ENETUNREACH": casefile.Unreachable,
	}
	fields := item.NewObject(3).Set("status", item.Number(http.StatusBadRequest))
	protocol, code, _ := strings.Cut(cause.Code, "_")
	switch status, _ := strconv.Atoi(code); {
	case cause.Code == string(fault.Expression):
		return
	case troubles[cause.Code] != "":
		fields.SetText("status", string(troubles[cause.Code]))
	case protocol == "http":
		said := cause.Message
		if quoted, isText := parse([]byte(strings.TrimPrefix(said, code+" - "))).(item.String); isText {
			said = string(quoted)
		}
		fields.Set("status", item.Number(status)).Set("raw", w.rawWithoutSecrets([]byte(said)))
	case protocol == "smtp", protocol == "postgres":
		fields.SetText("code", code).Set("body", w.withoutSecrets("", item.String(cause.Message)))
	default:
		if !n.Program.Delegated || cause.Code != string(fault.NodeFailed) {
			w.note("No answer gives the failure %s of %q, so a 400 stands for it.", cause.Code, name)
		}
		fields.Set("body", w.withoutSecrets("", item.String(cause.Message)))
	}
	w.answers[name] = append(w.answers[name], answer{index, fields})
}

// scripts keeps answers for their items only where items fared differently.
func (w *writer) scripts() *item.Object {
	scripts := item.NewObject(len(w.nodes))
	for _, name := range w.nodes {
		answers := w.answers[name]
		if !slices.ContainsFunc(answers, func(a answer) bool { return !item.Equal(a.fields, answers[0].fields) }) {
			answers = answers[:min(len(answers), 1)]
		}
		byItem := slices.ContainsFunc(answers, func(a answer) bool { return a.item != answers[0].item })
		var list item.Array
		for _, a := range answers {
			list = append(list, a.written(byItem))
		}
		if len(list) == 1 {
			scripts.Set(name, list[0])
		} else if list != nil {
			scripts.Set(name, list)
		}
	}
	return scripts
}

// written returns the shortest form that a file has for it.
func (a answer) written(byItem bool) item.Value {
	written := item.NewObject(a.fields.Len() + 1)
	if byItem {
		written.Set("item", item.Number(a.item))
	} else if a.fields.Len() == 1 {
		return a.fields.Get("status")
	}
	for key, value := range a.fields.All() {
		if key != "status" || value != item.String("ok") {
			written.Set(key, value)
		}
	}
	return written
}
