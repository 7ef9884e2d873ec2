package view

import (
	"strconv"

	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// The names of the outputs that On Error adds.
const (
	SuccessOutput = "success"
	ErrorOutput   = "error"
)

// OutputName names an output of a node that has so many regular ones. It is
// empty for a node that has no branches, and for the items that a Filter discards.
func OutputName(n *workflow.Node, regular, output int) string {
	hasErrorOutput := n.OnError == workflow.ErrorOutput
	switch {
	case hasErrorOutput && output == regular:
		return ErrorOutput
	case output >= regular, regular == 1 && !hasErrorOutput:
		return ""
	case regular == 1:
		return SuccessOutput
	}
	if name := nodetype.OutputName(n, output); name != "" {
		return name
	}
	return strconv.Itoa(output)
}
