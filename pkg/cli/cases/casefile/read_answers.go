package casefile

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// The statuses that end a call.
const leastStatus, mostStatus = 200, 599

func (r *reader) scripts(n *yaml.Node) (scripts []Script) {
	r.entries(n, func(key Name, value *yaml.Node) {
		r.Field = key.Text
		scripts = append(scripts, Script{key, yamlfile.ListOf(&r.Reader, value, mostValues, r.answer)})
	})
	return scripts
}

func (r *reader) answer(n *yaml.Node) Answer {
	a := Success()
	a.Line = n.Line
	if n.Kind != yaml.MappingNode {
		r.status(n, &a)
		return a
	}
	known := r.content(&a.Content)
	known["status"] = func(n *yaml.Node) { r.status(n, &a) }
	known["code"] = func(n *yaml.Node) { a.Code = r.Text(n) }
	known["output"] = func(n *yaml.Node) { a.Output = r.Whole(n, 0, math.MaxUint8) }
	known["after"] = func(n *yaml.Node) { a.After = r.duration(n) }
	known["item"] = func(n *yaml.Node) { a.Item = r.Whole(n, 0, math.MaxInt32) }
	known["times"] = func(n *yaml.Node) { a.Times = r.Whole(n, 1, math.MaxInt32) }
	script := r.turn(known)
	given := r.Fields(n, "an answer", known)
	r.adoptTurn(n, &a, script)
	r.checkOneBody(given)
	switch {
	case a.Trouble != "" && (a.Body != nil || a.Raw != nil || a.Header != nil):
		r.Refuse(n, "a call that ends in %s gets no body and no headers", a.Trouble)
	case a.Code != "" && a.Status < 400:
		r.Refuse(given["code"], "a code names a failure, so the answer needs a status of 400 or more")
	}
	return a
}

func (r *reader) status(n *yaml.Node, a *Answer) {
	troubles := []Trouble{Timeout, Dropped, Unreachable, Crash}
	word := Trouble(strings.ToLower(n.Value))
	switch status, _ := strconv.Atoi(n.Value); { // 0 for a word
	case word == "ok":
	case slices.Contains(troubles, word):
		a.Trouble = word
	case status >= leastStatus && status <= mostStatus:
		a.Status = status
	default:
		r.Refuse(n, "an answer is ok, a status from %d to %d, or one of %v, not %q", leastStatus, mostStatus, troubles, n.Value)
	}
}
