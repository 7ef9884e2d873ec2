package delegate_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
)

// serveHelper runs a call, and keeps its record. A node that panics leaves that as n8n does after a crash.
func (s *standIn) serveHelper(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	body := parse(string(text))
	if s.mostItems > 0 && len(itemsOf(body)) > s.mostItems {
		w.WriteHeader(http.StatusRequestEntityTooLarge)
		return
	}
	helper, record := s.begin(r, body)
	if helper == nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	status, runs := "crashed", `"App":[]`
	end := func() { s.with(func() { describeRun(record, status, r, runs) }) }
	if wake := r.Header.Get("Belay-Wake"); wake != "" {
		status = "waiting"
		end()
		s.questions <- func() string {
			status, runs = "success", packRun(packed(record, []item.Array{paired(`[{"approved":true}]`, nil)}))
			end()
			return wake
		}
		return
	}
	defer end()
	outputs, failure := s.runNode(helper, body)
	answer := packed(record, outputs)
	status, runs = "success", packRun(answer)
	if failure != "" {
		status, runs = "error", fmt.Sprintf(`%s"App":[{"error":{"message":%q,"httpCode":"503"}}]`, s.otherRuns, failure)
	}
	switch end(); {
	case s.loseAnswers:
		panic(http.ErrAbortHandler)
	case failure != "":
		w.WriteHeader(http.StatusInternalServerError)
	default:
		fmt.Fprint(w, answer)
	}
}

func (s *standIn) begin(r *http.Request, body item.Value) (helper, record *item.Object) {
	s.with(func() {
		at := slices.IndexFunc(s.workflows, func(w *item.Object) bool {
			return item.Truthy(w.Get("active")) && strings.Contains(item.JSON(w), r.PathValue("path")) && r.Header.Get("Belay-Token") == s.token
		})
		if at < 0 {
			return
		}
		helper, s.calls = s.workflows[at].Clone(), append(s.calls, body)
		record = item.NewObject(4).SetText("id", strconv.Itoa(len(s.calls))).SetText("workflowId", helper.Text("id"))
		describeRun(record, "running", r, `"App":[]`)
		s.executions = append(s.executions, record)
	})
	return helper, record
}

func describeRun(record *item.Object, status string, r *http.Request, runs string) {
	record.SetText("status", status).Set("data", parse(fmt.Sprintf(`{"resultData":{"runData":{
		"Belay call":[{"data":{"main":[[{"json":{"headers":{"belay-call":%q}}}]]}}],%s}}}`, r.Header.Get("Belay-Call"), runs)))
}

// runNode returns the node's outputs, whose items name their origins under "pairedItem".
func (s *standIn) runNode(helper *item.Object, body item.Value) (outputs []item.Array, failure string) {
	if s.takesAll || len(itemsOf(body)) < 2 {
		given, failure := s.run(body)
		carriesOn := item.Truthy(item.At(body, "several"))
		if len(given) == 1 && carriesOn {
			given = append(given, `[]`)
		}
		for _, list := range given {
			outputs = append(outputs, paired(list, nil))
		}
		return outputs, failure
	}
	outputs = make([]item.Array, 2)
	for at, it := range itemsOf(body) {
		given, failure := s.run(item.AsObject(body).Clone().Set("inputs", item.Array{item.Array{it}}))
		if failure != "" && !item.Truthy(item.At(body, "several")) && !strings.Contains(item.JSON(helper), "continueErrorOutput") {
			return nil, failure
		}
		if failure != "" {
			given = []string{`[]`, fmt.Sprintf(`[{"error":{"message":%q,"httpCode":"503"}}]`, failure)}
		}
		for output, list := range given {
			outputs[output] = append(outputs[output], paired(list, item.Number(at))...)
		}
	}
	return outputs, ""
}

// paired wraps a list's objects. Each descends from the item that its "from" names, or else from origin.
func paired(list string, origin item.Value) (wrapped item.Array) {
	for _, json := range item.AsArray(parse(list)) {
		wrapper := item.NewObject(3).Set("json", json).Set("pairedItem", origin)
		if from := item.At(json, "from"); from != nil {
			wrapper.Set("pairedItem", from)
		}
		wrapped = append(wrapped, wrapper)
	}
	return wrapped
}

func packRun(answer string) string {
	return `"Belay pack":[{"data":{"main":[[{"json":` + answer + `}]]}}]`
}

func packed(record *item.Object, outputs []item.Array) string {
	answer := fmt.Sprintf(`{"items":[{"json":{"outputs":%d,"workflow":%q,"execution":%q}}`, len(outputs), record.Text("workflowId"), record.Text("id"))
	for output, items := range outputs {
		for _, wrapper := range items {
			answer += `,{"json":` + item.JSON(item.AsObject(wrapper).Set("output", item.Number(output))) + `}`
		}
	}
	return answer + "]}"
}
