package casefile

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/cli/terminal"
	"github.com/belay-engine/belay/pkg/model/item"
)

// shortBytes is the size of JSON up to which a value is written on one line.
const shortBytes = 100

// Write returns a file that holds one case, given in the file's own terms, below some lines of comment.
func Write(comments []string, c *item.Object) ([]byte, error) {
	var out bytes.Buffer
	for _, comment := range comments {
		out.WriteString("# " + strings.ToValidUTF8(terminal.Line(comment), "") + "\n")
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{nodeOf(c)}}
	for _, n := range append(list.Content[0].Content, list.Content[0]) {
		n.Style &^= yaml.FlowStyle // people go on to add to these
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode("cases"), list}})
	err = cmp.Or(err, encoder.Close())
	return out.Bytes(), err
}

func nodeOf(value item.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	switch value := value.(type) {
	case item.String:
		return textNode(string(value))
	case item.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range value {
			n.Content = append(n.Content, nodeOf(element))
		}
	case *item.Object:
		for key, field := range value.All() {
			n.Content = append(n.Content, textNode(key), nodeOf(field))
		}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: item.JSON(value)}
	}
	if item.EncodedSize(value) <= shortBytes {
		n.Style = yaml.FlowStyle
	}
	return n
}

// textNode escapes what a terminal or an editor would not leave as it is.
func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	switch {
	case !utf8.ValidString(text):
		n.Tag, n.Value = "!!binary", base64.StdEncoding.EncodeToString([]byte(text))
	case text == "<<" || terminal.Cell(text) != text:
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
