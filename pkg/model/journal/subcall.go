package journal

import (
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// mostShownBytes bounds what history keeps of a sub-node's input, and of its output.
const mostShownBytes = 64 << 10

// RecordSubCall adds a call to a sub-node, with its input and its output. Either may be nil.
func (s *State) RecordSubCall(call *pb.SubCall, input, output item.Value) {
	call.Execution, call.Input, call.Output = s.Start.Id, s.shown(input), s.shown(output)
	s.record(&pb.Entry{Fact: &pb.Entry_SubCall{SubCall: call}})
}

// shown masks before it cuts, as a secret that is cut in two would no longer match.
func (s *State) shown(value item.Value) []byte {
	if value == nil {
		return nil
	}
	masked := s.Mask.appendJSON(nil, value)
	if len(masked) <= mostShownBytes {
		return masked
	}
	return item.AppendJSON(nil, item.String(strings.ToValidUTF8(string(masked[:mostShownBytes]), "")+"…"))
}

func (s *State) addSubCall(call *pb.SubCall) {
	s.Bytes += recordOverhead + len(call.Input) + len(call.Output)
	s.SubCalls = append(s.SubCalls, call)
	s.Tokens += call.InputTokens + call.OutputTokens
}
