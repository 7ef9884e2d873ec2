package journal

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// What a journal holds of the things that executions share: variables, static data and turns.

// RecordVariables fixes the variables that requests are built from, and returns their number.
func (s *State) RecordVariables(variables *item.Object) uint32 {
	s.record(&pb.Entry{Fact: &pb.Entry_Variables{Variables: s.Mask.EncodeObject(variables)}})
	return uint32(len(s.Variables))
}

// RecordStaticRead fixes the static data that a node's run builds its requests from.
func (s *State) RecordStaticRead(node string, run uint32, data *pb.StaticData) {
	read := &pb.StaticRead{Slot: &pb.Slot{Node: node, Run: run}, Data: data, Execution: s.Start.Id}
	s.record(&pb.Entry{Fact: &pb.Entry_StaticRead{StaticRead: read}})
}

func (s *State) setStaticRead(read *pb.StaticRead) {
	if s.staticReads == nil {
		s.staticReads = map[Slot]*pb.StaticRead{}
	}
	s.Bytes += len(read.Data.GetSealed())
	s.staticReads[SlotOf(read.Slot)] = read
}

// StaticRead returns what RecordStaticRead last fixed for a node's run, or nil.
func (s *State) StaticRead(node string, run uint32) *pb.StaticRead {
	return s.staticReads[Slot{Node: node, Run: run}]
}

// RecordTurn asks for a turn, or gives it back.
func (s *State) RecordTurn(turn *pb.Turn) { s.record(&pb.Entry{Fact: &pb.Entry_Turn{Turn: turn}}) }

func (s *State) setTurn(turn *pb.Turn) {
	// A head that is being encoded may hold the old list.
	s.Turns = slices.DeleteFunc(slices.Clone(s.Turns), func(held *pb.Turn) bool { return held.Kind == turn.Kind })
	if !turn.GivenBack {
		s.Turns = append(s.Turns, turn)
	} else if turn.Kind == pb.Turn_KIND_STATIC_DATA {
		s.UnsharedStatic = UnsharedStatic{}
	}
}

// Turn returns the turn of a kind that the execution has or waits for, or nil.
func (s *State) Turn(kind pb.Turn_Kind) *pb.Turn {
	for _, turn := range s.Turns {
		if turn.Kind == kind {
			return turn
		}
	}
	return nil
}
