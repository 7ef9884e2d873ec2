package parser

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

func itemListSpec() node.Spec {
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.outputParserItemList", Name: "Item List Output Parser", Versions: []float64{1},
		Doc: "Splits an answer into a list of texts, of which a Basic LLM Chain gives an item each.",
		Parameters: []node.Parameter{
			// The editor shows -1, but a node that does not set the option takes three.
			{Path: "options.numberOfItems", Doc: "How many are needed; further ones are cut off. -1 takes any number but none.", Default: item.Number(3)},
			{Path: "options.separator", Doc: "What stands between them.", Default: item.String(`\n`)},
		},
		Compile: func(config *node.Config) (node.Program, error) { return program(config, prepareList), nil },
	}
}

type list struct {
	// length is 0 for any.
	length    int
	separator string
}

func prepareList(c *node.Context) (*chat.Format, error) {
	l := list{max(c.Int("options.numberOfItems"), 0), cmp.Or(strings.ReplaceAll(c.Text("options.separator"), `\n`, "\n"), "\n")}
	entries, between := "entries", fmt.Sprintf("with %q between them", l.separator)
	if l.length > 0 {
		entries = fmt.Sprintf("exactly %d entries", l.length)
	}
	if l.separator == "\n" {
		between = "one on each line"
	}
	instructions := fmt.Sprintf("Reply with a list of %s, %s. Add no numbers, bullets or other text.", entries, between)
	return &chat.Format{Instructions: instructions, Parse: l.parse}, nil
}

func (l list) parse(text string) (item.Value, error) {
	var entries item.Array
	for entry := range strings.SplitSeq(text, l.separator) {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, item.String(entry))
		}
	}
	if needed := max(l.length, 1); len(entries) < needed {
		return nil, chat.Unusable("the model's list has %d entries, and needs %d", len(entries), needed)
	}
	return entries[:cmp.Or(l.length, len(entries))], nil
}
