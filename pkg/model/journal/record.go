package journal

import (
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
)

// record applies an entry that this process made, which cannot be unreadable.
func (s *State) record(entry *pb.Entry) {
	_ = s.apply(entry)
	s.unsaved = append(s.unsaved, entry)
}

// RecordStart opens the execution.
func (s *State) RecordStart(start *pb.Start) {
	s.record(&pb.Entry{Fact: &pb.Entry_Start{Start: start}})
}

// RecordOperation replaces the operation in op's slot. The state owns op from here on.
func (s *State) RecordOperation(op *pb.Operation) {
	s.record(&pb.Entry{Fact: &pb.Entry_Operation{Operation: op}})
}

// RecordTry adds a try.
func (s *State) RecordTry(try *pb.Attempt) {
	s.record(&pb.Entry{Fact: &pb.Entry_Attempt{Attempt: try}})
}

// RecordDeadline sets when the execution times out.
func (s *State) RecordDeadline(deadline time.Time) {
	s.record(&pb.Entry{Fact: &pb.Entry_Deadline{Deadline: deadline.UnixNano()}})
}

// RecordCaller notes a call to the resume URL.
func (s *State) RecordCaller(caller *pb.Caller) {
	s.record(&pb.Entry{Fact: &pb.Entry_Caller{Caller: caller}})
}

// RecordPark numbers a park and records it.
func (s *State) RecordPark(park *pb.Park) {
	park.Number = s.Parks + 1
	s.record(&pb.Entry{Fact: &pb.Entry_Park{Park: park}})
}

// RecordEnd closes the execution.
func (s *State) RecordEnd(end *pb.End) { s.record(&pb.Entry{Fact: &pb.Entry_End{End: end}}) }

// RecordSecrets masks texts in all that is recorded from now on.
func (s *State) RecordSecrets(texts ...string) {
	if fresh := s.Mask.New(texts); fresh != nil {
		s.record(&pb.Entry{Fact: &pb.Entry_SealedSecrets{SealedSecrets: s.keyring.SealMessage(fresh)}})
	}
}

// RecordRun adds a finished run whose outputs have the given footprint.
func (s *State) RecordRun(run *Run, footprint int) {
	e := encoder{runs: s.Runs, mask: s.Mask}
	s.recordEncoded(&pb.Entry{Fact: &pb.Entry_Run{Run: e.run(run)}}, &e)
	s.addRun(run, footprint)
}

// recordEncoded is record for an entry with items, which the caller applies as it holds them.
func (s *State) recordEncoded(entry *pb.Entry, by *encoder) {
	if by.hasInherited {
		s.record(&pb.Entry{Fact: &pb.Entry_Inherits{Inherits: true}})
	}
	s.Park = nil
	s.unsaved = append(s.unsaved, entry)
}

// AddRun is RecordRun for a run that has not been weighed.
func (s *State) AddRun(run *Run) { s.RecordRun(run, s.Runs.footprint(run)) }

// DropResults forgets the results of an item's operations, once the node's
// output stands for them. Those not yet saved are then never written. An item
// that is kept, or has a write in doubt, keeps them, because a replay may run it again.
func (s *State) DropResults(slot Slot) {
	operations := s.OperationsUnder(slot)
	if s.IsKept(slot) || slices.ContainsFunc(operations, (*pb.Operation).GetInDoubt) {
		return
	}
	for _, op := range operations {
		s.Bytes -= len(op.SealedResult)
		op.SealedResult = nil
	}
}

// Unsaved reports whether anything was recorded since the last Drain.
func (s *State) Unsaved() bool { return len(s.unsaved) > 0 }

// Drain returns what was recorded since the last call, as the next part of the journal.
func (s *State) Drain() []byte { return s.DrainSharing().Join() }

// DrainSharing is Drain with no copy made of files and large results.
func (s *State) DrainSharing() pb.Pieces {
	part := pb.EncodeSharing(&pb.Journal{Entries: s.unsaved})
	s.unsaved = slices.Delete(s.unsaved, 0, len(s.unsaved))
	return part
}
