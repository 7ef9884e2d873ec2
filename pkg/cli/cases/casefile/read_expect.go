package casefile

import (
	"math"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

func (r *reader) expectations(n *yaml.Node) (all []Expectation) {
	known := yamlfile.Fields{}
	for subject, read := range map[Subject]func(*yaml.Node) item.Value{
		Outcome: func(n *yaml.Node) item.Value {
			return item.String(yamlfile.Choice(&r.Reader, n, "success", "error", "waiting", "refused"))
		},
		Error:      func(n *yaml.Node) item.Value { return r.record(n, "error", "node", "code", "message") },
		Response:   r.response,
		Resumed:    func(n *yaml.Node) item.Value { return item.Array(listOf(r, n, r.response)) },
		Alerts:     r.calls,
		DeadLetter: func(n *yaml.Node) item.Value { return item.Bool(r.Truth(n)) },
		InDoubt:    r.nodeNames,
		Undone:     r.nodeNames,
		Labels:     func(n *yaml.Node) item.Value { return r.texts(r.filled(n)) },
	} {
		known[string(subject)] = func(n *yaml.Node) { all = append(all, Expectation{n.Line, subject, "", read(n)}) }
	}
	for subject, read := range map[Subject]func(*yaml.Node) item.Value{Calls: r.calls, Items: r.items} {
		known[string(subject)] = func(n *yaml.Node) {
			if n.Kind != yaml.MappingNode {
				all = append(all, Expectation{n.Line, subject, "", read(n)})
				return
			}
			r.entries(r.filled(n), func(key Name, value *yaml.Node) {
				r.Field = key.Text
				all = append(all, Expectation{key.Line, subject, key.Text, read(value)})
			})
		}
	}
	r.Fields(n, "expect", known)
	r.checkContains(n)
	return all
}

// filled refuses an empty mapping, which reads as "there are none" and would fit any run.
func (r *reader) filled(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.MappingNode && len(n.Content) == 0 {
		r.Refuse(n, "%s checks nothing, since a mapping need only hold the keys that matter; name one, or leave it out", r.Field)
	}
	return n
}

// checkContains refuses each {contains: TEXT} whose text is empty, which would fit any.
func (r *reader) checkContains(n *yaml.Node) {
	if n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Value == "contains" {
		if part := yamlfile.Resolved(n.Content[1]); part.Kind == yaml.ScalarNode {
			r.Field = "contains"
			r.Text(part)
		}
	}
	for _, child := range n.Content {
		r.checkContains(yamlfile.Resolved(child))
	}
}

// record reads a mapping that may have only some keys, so that a misspelt one is a mistake and not a difference.
func (r *reader) record(n *yaml.Node, what string, keys ...string) item.Value {
	record, known := item.NewObject(len(keys)), yamlfile.Fields{}
	for _, key := range keys {
		known[key] = func(n *yaml.Node) { record.Set(key, r.part(key, n)) }
	}
	r.Fields(n, what, known)
	return record
}

// Elapsed gives a time since the start of a test run in whole seconds, since each wait may add a millisecond.
func Elapsed(duration time.Duration) string {
	if duration < time.Second {
		return "0s"
	}
	return policy.FormatDuration(duration.Truncate(time.Second))
}

// part reads a field of a record, in the form in which a test run reports it.
func (r *reader) part(key string, n *yaml.Node) item.Value {
	switch key {
	case "after":
		if n.Value != "0s" {
			return item.String(Elapsed(r.duration(n)))
		}
	case "headers":
		headers := item.NewObject(0)
		r.entries(n, func(name Name, value *yaml.Node) { headers.Set(strings.ToLower(name.Text), r.textual(value)) })
		return headers
	case "query":
		return r.texts(n)
	}
	return r.value(n)
}

func (r *reader) texts(n *yaml.Node) item.Value {
	texts := item.NewObject(0)
	r.entries(n, func(name Name, value *yaml.Node) { texts.Set(name.Text, r.textual(value)) })
	return texts
}

// textual reads a value that can only be text, so that a number needs no quotes.
func (r *reader) textual(n *yaml.Node) item.Value {
	if n.Kind == yaml.ScalarNode && !yamlfile.IsNull(n) {
		return item.String(n.Value)
	}
	return r.value(n)
}

func (r *reader) response(n *yaml.Node) item.Value {
	if n.Kind == yaml.ScalarNode {
		return item.NewObject(1).Set("status", item.Number(r.Whole(n, leastStatus, mostStatus)))
	}
	return r.record(n, "a response", "status", "headers", "body")
}

// counted reads a number, or a list of that many.
func (r *reader) counted(n *yaml.Node, read func(*yaml.Node) item.Value) item.Value {
	if n.Kind == yaml.ScalarNode {
		return item.Number(r.Whole(n, 0, math.MaxInt32))
	}
	return item.Array(listOf(r, n, read))
}

func (r *reader) calls(n *yaml.Node) item.Value {
	return r.counted(n, func(n *yaml.Node) item.Value {
		if n.Kind == yaml.ScalarNode {
			return item.NewObject(1).SetText("node", r.Text(n))
		}
		return r.record(n, "a call", "node", "item", "after", "method", "url", "query", "headers", "body", "text")
	})
}

func (r *reader) items(n *yaml.Node) item.Value { return r.counted(n, r.value) }

func (r *reader) nodeNames(n *yaml.Node) item.Value {
	return item.Array(listOf(r, n, func(n *yaml.Node) item.Value { return item.String(r.Text(n)) }))
}
