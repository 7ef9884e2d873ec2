package migrate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/nodes/markup"
)

// mentions matches, for each node that escapes what its expressions give, the start of a mention.
var mentions = map[string]*regexp.Regexp{
	"slack":    regexp.MustCompile(`<@|<!(?:here|channel|everyone|subteam)|\B@(?:here|channel|everyone)\b`),
	"discord":  regexp.MustCompile(`<@|\B@(?:here|everyone)\b`),
	"telegram": regexp.MustCompile(`tg://user`),
}

// noteMentions finds a mention that reaches a message through an expression, as far as the export shows one.
func (e *Entry) noteMentions(n *engine.Node) {
	mention := mentions[nodetype.Name(nodetype.Plain(n.Node))]
	if mention == nil || e.plan.RunsInN8n(n.Node) || strings.Contains(n.Notes, markup.RawNote) {
		return
	}
	const advice = "Belay escapes what an expression gives, so it stops pinging; write the mention outside the {{ }}, or " + markup.RawNote + " in the node's notes"
	templates := templatesIn(n.Parameters)
	for _, source := range templates {
		written := strings.Join(expr.Compile(source).Written(), " ")
		if len(mention.FindAllString(source, -1)) > len(mention.FindAllString(written, -1)) {
			e.differs("mention", n.Name, "an expression in it makes a mention. %s", advice)
			return
		}
	}
	if templates == nil {
		return
	}
	for _, earlier := range upstream(n.Node) {
		if !earlier.Disabled && !nodetype.Has(earlier, nodetype.Messenger) && mention.MatchString(item.JSON(earlier.Parameters)) {
			e.differs("mention", n.Name, "node %q makes a mention, which an expression may bring into the message. %s", earlier.Name, advice)
			return
		}
	}
}

// templatesIn returns the texts with expressions among some parameters, without their leading "=".
func templatesIn(value item.Value) (sources []string) {
	switch value := value.(type) {
	case item.String:
		if source, isTemplate := strings.CutPrefix(string(value), "="); isTemplate && strings.Contains(source, "{{") {
			sources = append(sources, source)
		}
	case item.Array:
		for _, element := range value {
			sources = append(sources, templatesIn(element)...)
		}
	case *item.Object:
		for _, field := range value.All() {
			sources = append(sources, templatesIn(field)...)
		}
	}
	return sources
}

// upstream returns the nodes whose items can reach a node, nearest first. A tool's come from its agent.
func upstream(n *workflow.Node) []*workflow.Node {
	found := []*workflow.Node{n}
	for i := 0; i < len(found); i++ {
		before := slices.Clone(found[i].Serves)
		for _, wire := range slices.Concat(found[i].Inputs...) {
			before = append(before, wire.Node)
		}
		for _, earlier := range before {
			if !slices.Contains(found, earlier) {
				found = append(found, earlier)
			}
		}
	}
	return found[1:]
}
