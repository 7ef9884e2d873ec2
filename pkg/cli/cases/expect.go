package cases

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/cli/cases/trial"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// mostDifferences is how many are shown for one expectation.
const mostDifferences = 10

// check returns how a test run differs from what its case expects, in the order of the file.
func check(c *casefile.Case, result *trial.Result) (problems []string) {
	for _, expected := range withOutcome(c) {
		path := string(expected.Subject)
		if expected.Of != "" {
			path += "." + expected.Of
		}
		found := compare(path, expected, result)
		if more := len(found) - mostDifferences; more > 0 {
			found = append(found[:mostDifferences], fmt.Sprintf("%s: and %d more", path, more))
		}
		for _, difference := range found {
			problems = append(problems, fmt.Sprintf("line %d: %s", expected.Line, difference))
		}
	}
	return problems
}

// unused returns the parts of a case that came to nothing, so that it did not test what it says. A success may be spare.
func unused(result *trial.Result) (problems []string) {
	for _, script := range result.Ungiven {
		for _, answer := range script.Answers {
			if answer.Trouble != "" || answer.Status >= http.StatusMultipleChoices {
				problems = append(problems, fmt.Sprintf("line %d: answers.%s: no call got the answer %s", answer.Line, script.For.Text, answerName(answer)))
			}
		}
	}
	for _, host := range result.Strangers {
		problems = append(problems, fmt.Sprintf("line %d: no call went to %q, and neither the workflows nor the case's data name such a host; correct it, or name the node", host.Line, host.Text))
	}
	for _, resume := range result.Unused {
		problems = append(problems, fmt.Sprintf("line %d: resume: no execution waited for this call", resume.Line))
	}
	for _, approval := range result.Unasked {
		if tool := approval.Tool; !tool.Shared {
			problems = append(problems, fmt.Sprintf("line %d: approvals: no call of %q waited for approval", tool.Line, tool.Text))
		}
	}
	return problems
}

// withOutcome makes a case that names no outcome expect success, or an error if it describes one.
func withOutcome(c *casefile.Case) []casefile.Expectation {
	outcome := "success"
	for _, expected := range c.Expect {
		switch expected.Subject {
		case casefile.Outcome:
			return c.Expect
		case casefile.Error:
			outcome = "error"
		}
	}
	return append([]casefile.Expectation{{Line: c.Line, Subject: casefile.Outcome, Want: item.String(outcome)}}, c.Expect...)
}

func compare(path string, expected casefile.Expectation, result *trial.Result) []string {
	var got item.Value
	switch expected.Subject {
	case casefile.Calls:
		calls := slices.DeleteFunc(slices.Clone(result.Calls), func(call *trial.Call) bool { return expected.Of != "" && !call.IsFor(expected.Of) })
		return compareCalls(path, expected.Want, calls)
	case casefile.Alerts:
		return compareCalls(path, expected.Want, result.Alerts())
	case casefile.Items:
		items := itemsOf(result, expected.Of)
		if got = items; item.TypeName(expected.Want) == "number" {
			got = item.Number(len(items))
		}
	case casefile.Outcome:
		got = item.String(result.Outcome())
	case casefile.Error:
		got = errorOf(result)
		if cause := item.AsObject(got); cause != nil {
			failed := trial.Place{Workflow: result.Executions[0].Summary.WorkflowName, Node: cause.Text("node")}
			cause.Set("node", asNamed(failed, item.At(expected.Want, "node")))
		}
	case casefile.Response:
		if result.Response != nil {
			got = describeResponse(*result.Response)
		}
	case casefile.Resumed:
		got = item.Array(view.Each(result.Resumed, describeResponse))
	case casefile.DeadLetter:
		got = item.Bool(result.DeadLetters > 0)
	case casefile.InDoubt:
		got = allAsNamed(result.InDoubt(), expected.Want)
	case casefile.Undone:
		got = allAsNamed(result.Undone(), expected.Want)
	case casefile.Labels:
		got = labelsOf(result)
	}
	return differences(path, expected.Want, got)
}

// asNamed names a node as the case does, if the case means it, and otherwise in a form that shows the difference.
func asNamed(place trial.Place, wanted item.Value) item.Value {
	switch name, _ := wanted.(item.String); {
	case place.Is(string(name)):
		return name
	case strings.HasSuffix(string(name), "/"+place.Node):
		return item.String(place.Workflow + "/" + place.Node)
	}
	return item.String(place.Node)
}

func allAsNamed(places []trial.Place, wanted item.Value) item.Array {
	names, _ := wanted.(item.Array)
	named := make(item.Array, len(places))
	copy(named, names)
	for i, place := range places {
		named[i] = asNamed(place, named[i])
	}
	return named
}

func compareCalls(path string, want item.Value, calls []*trial.Call) (found []string) {
	wanted, listed := want.(item.Array)
	count, _ := want.(item.Number)
	if listed {
		count = item.Number(len(wanted))
	}
	if int(count) != len(calls) {
		nodes := counted(view.Each(calls, func(call *trial.Call) string { return call.Node }))
		return []string{strings.TrimSuffix(fmt.Sprintf("%s: expected %d, got %d: %s", path, int(count), len(calls), shortened(nodes)), ": ")}
	}
	for i, one := range wanted {
		described := describeCall(calls[i]).Set("node", asNamed(calls[i].Place, item.At(one, "node")))
		found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), one, described)...)
	}
	return found
}

// counted lists names, with a count for those that come several times in a row.
func counted(names []string) string {
	var parts []string
	for len(names) > 0 {
		count := max(slices.IndexFunc(names, func(name string) bool { return name != names[0] }), 0)
		count = cmp.Or(count, len(names))
		parts, names = append(parts, names[0]+times(count)), names[count:]
	}
	return strings.Join(parts, ", ")
}

func times(count int) string {
	if count == 1 {
		return ""
	}
	return fmt.Sprintf(" ×%d", count)
}

func describeCall(call *trial.Call) *item.Object {
	body := bodyOf(call.Header, call.Body)
	described := item.NewObject(9).Set("item", item.Number(call.Slot.Item)).SetText("after", casefile.Elapsed(call.After)).
		Set("body", body).SetText("text", strings.Join(appendTexts(nil, body), "\n"))
	if call.URL == nil {
		return described
	}
	bare := *call.URL
	bare.RawQuery = ""
	return described.SetText("method", call.Method).SetText("url", bare.String()).Set("query", wire.ParseQuery(call.URL.RawQuery)).
		Set("headers", wire.AddHeaders(item.NewObject(0), call.Header))
}

// appendTexts gathers a body's values, so that a case can look for words without knowing where a service puts them.
func appendTexts(texts []string, value item.Value) []string {
	switch value := value.(type) {
	case item.Array:
		for _, element := range value {
			texts = appendTexts(texts, element)
		}
	case *item.Object:
		for _, field := range value.All() {
			texts = appendTexts(texts, field)
		}
	default:
		texts = append(texts, item.Text(value))
	}
	return texts
}

func describeResponse(response node.Response) item.Value {
	if response.Status == 0 {
		return nil
	}
	return item.NewObject(3).Set("status", item.Number(response.Status)).Set("headers", wire.AddHeaders(item.NewObject(0), response.Header)).
		Set("body", bodyOf(response.Header, response.Body))
}

// bodyOf gives the fields of JSON or of a form, and otherwise the text.
func bodyOf(header http.Header, body []byte) item.Value {
	text := withoutPlaceholders(string(body))
	if wire.MediaType(header.Get("Content-Type")) == "application/x-www-form-urlencoded" {
		return wire.ParseForm(text)
	}
	if value, err := item.Parse(text); err == nil || text == "" {
		return value
	}
	return item.String(text)
}

// itemsOf returns the execution's result, or all that a node gave by its first output.
func itemsOf(result *trial.Result, name string) item.Array {
	var items []item.Item
	if name == "" && result.Executions != nil {
		items = result.Executions[0].State.Runs.Result()
	}
	for _, execution := range result.Executions {
		items = append(items, toolItems(execution, name)...)
		for _, run := range execution.State.Runs.All() {
			if place := (trial.Place{Workflow: execution.Summary.WorkflowName, Node: run.Node}); place.Is(name) && len(run.Outputs) > 0 && !run.IsUndoInput() {
				items = append(items, run.Outputs[0]...)
			}
		}
	}
	return view.Each(items, func(it item.Item) item.Value { return it.JSON })
}

// toolItems returns what a tool's calls gave, as history has it.
func toolItems(execution *trial.Execution, name string) (items []item.Item) {
	for _, call := range execution.State.SubCalls {
		if place := (trial.Place{Workflow: execution.Summary.WorkflowName, Node: call.Node}); place.Is(name) {
			output, _ := item.ParseStored(string(call.Output)) // a call that failed has none
			for _, json := range item.AsArray(output) {
				items = append(items, item.Item{JSON: json})
			}
		}
	}
	return items
}

func labelsOf(result *trial.Result) item.Value {
	labels := item.NewObject(0)
	if result.Executions != nil {
		for name, value := range result.Executions[0].Summary.Labels {
			labels.SetText(name, withoutPlaceholders(value))
		}
	}
	return labels
}

// withoutPlaceholders makes a masked secret read the same in every test run.
func withoutPlaceholders(text string) string { return journal.ReplacePlaceholders(text, "[redacted]") }

func errorOf(result *trial.Result) item.Value {
	if result.Executions == nil {
		return nil
	}
	state := result.Executions[0].State
	cause := state.Mask.DecodeError(state.End.GetError())
	if cause == nil {
		return nil
	}
	return item.NewObject(3).SetText("node", state.End.Node).SetText("code", string(cause.Code)).SetText("message", cause.Message)
}
