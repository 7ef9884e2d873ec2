package journal

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// ErrNewerFormat means that a later release wrote something that this one cannot read.
var ErrNewerFormat = errors.New("written by a newer release of Belay")

// State is what a journal adds up to. It changes only by entries: Load applies
// stored ones, and Record applies a new one and keeps it for the next commit.
type State struct {
	Start *pb.Start
	Runs  *Runs
	// EndedTries are in the order in which they ended.
	EndedTries []*pb.Attempt
	// SubCalls are those of the whole replay chain, in the order in which they ended. Tokens counts this execution's own.
	SubCalls []*pb.SubCall
	Tokens   uint64
	// Caller is who takes the next answer; Calls counts the calls to the resume URL.
	Caller *pb.Caller
	Calls  uint32
	// Deadline is the zero time until the execution has begun, and if it has no timeout.
	Deadline time.Time
	// PausedAt is set while a pause holds the timeout. PausedFor is how far pauses have moved the deadline.
	PausedAt  int64
	PausedFor time.Duration
	// StaticChange is the latest that a run made. UnsharedStatic is set only by journals in format 1.
	StaticChange   *pb.StaticData
	UnsharedStatic UnsharedStatic
	CustomData     *item.Object
	// Labels are those of rules and of the custom data. The map is replaced, and never changed.
	Labels map[string]string
	// Variables are those that requests were built from. The first EarlierVariables belong to executions before this one.
	Variables        []*item.Object
	EarlierVariables int
	// Turns are those that the execution has or waits for.
	Turns []*pb.Turn
	// Link is that of the present or next wait for a call.
	Link *pb.Link
	// Children counts the sub-workflows that the replay chain has asked for.
	Children int
	// Parks counts the parks so far. Park is set while the latest entry is one.
	Parks uint32
	Park  *pb.Park
	End   *pb.End
	// NodeStarted is when the unfinished node began, if it has parked.
	NodeStarted int64
	// awaited holds the slots of the operations whose sub-workflows have yet to report, in the order of their items.
	awaited []Slot
	// Handled counts the items that failed and went on through On Error, and the sub-nodes' failures that their callers went on from.
	Handled int
	// Bytes estimates the memory that the execution holds.
	Bytes int
	Mask  *Mask
	undos

	keyring    *credential.Keyring
	operations []*pb.Operation
	bySlot     map[Slot]int
	tries      map[Slot]Tries
	unanswered map[Slot]bool
	// undoSlots holds, by an undo's number, the slots that have had its operations. A replay
	// does not empty it, as a compact journal has each operation where its slot was first used.
	undoSlots   map[uint32][]Slot
	kept        map[Slot]*Run
	outcomes    map[string]map[Slot][][]item.Item
	staticReads map[Slot]*pb.StaticRead
	unsaved     []*pb.Entry
}

// NewState returns an empty state. Without a keyring, secrets stay masked in what it loads.
func NewState(keyring *credential.Keyring) *State {
	return &State{Runs: &Runs{}, Mask: &Mask{}, keyring: keyring}
}

// Load returns the state of a whole journal.
func Load(journal []byte, keyring *credential.Keyring) (*State, error) {
	s := NewState(keyring)
	if err := s.Load(journal); err != nil {
		return nil, err
	}
	if s.Start == nil {
		return nil, errors.New("the journal is empty")
	}
	return s, nil
}

// Outline is Load for a journal's latest start, its undos and its end. It reads no items.
func Outline(journal []byte) (*State, error) {
	var whole pb.Journal
	if err := pb.DecodeSharing(journal, &whole); err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	s := NewState(nil)
	for _, entry := range whole.Entries {
		switch fact := entry.Fact.(type) {
		case *pb.Entry_Start:
			if s.Start, s.End = fact.Start, nil; !s.Start.Replay.GetUndo() {
				s.undos = undos{}
			}
		case *pb.Entry_Undo, *pb.Entry_End:
			if err := s.apply(entry); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// Load applies the next part of a journal.
func (s *State) Load(part []byte) error {
	var journal pb.Journal
	if err := pb.DecodeSharing(part, &journal); err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	for _, entry := range journal.Entries {
		if err := s.apply(entry); err != nil {
			return fmt.Errorf("reading the journal: %w", err)
		}
	}
	return nil
}

func (s *State) apply(entry *pb.Entry) (err error) {
	s.Park = nil
	switch fact := entry.Fact.(type) {
	case *pb.Entry_Start:
		return s.start(fact.Start)
	case *pb.Entry_Run:
		run, err := decodeRun(fact.Run, s.Runs, s.Mask)
		if err != nil {
			return err
		}
		s.addRun(run, s.Runs.footprint(run))
		if fact.Run.StaticData != nil {
			s.UnsharedStatic.Changed, err = s.Mask.DecodeObject(fact.Run.StaticData)
		}
		return err
	case *pb.Entry_Operation:
		s.setOperation(withOperationKind(fact.Operation))
	case *pb.Entry_Outcome:
		outputs, err := decodeOutputs(fact.Outcome.Outputs, s.Runs, s.Mask)
		s.setOutcome(SlotOf(fact.Outcome.Slot), outputs)
		return err
	case *pb.Entry_Inherits: // it is there for earlier releases to stop at
	case *pb.Entry_Variables:
		variables, err := s.Mask.DecodeObject(fact.Variables)
		s.Variables = append(s.Variables, variables)
		return err
	case *pb.Entry_Turn:
		s.setTurn(fact.Turn)
	case *pb.Entry_StaticRead:
		s.setStaticRead(fact.StaticRead)
	case *pb.Entry_Link:
		s.Link = fact.Link
	case *pb.Entry_Labels:
		s.addLabels(fact.Labels.Values)
	case *pb.Entry_SubCall:
		s.addSubCall(fact.SubCall)
	case *pb.Entry_Attempt:
		s.addTry(fact.Attempt)
	case *pb.Entry_SealedSecrets:
		if s.keyring != nil {
			var secrets pb.Secrets
			err = s.keyring.OpenMessage(fact.SealedSecrets, &secrets)
			s.Mask.add(&secrets)
		}
	case *pb.Entry_Deadline:
		if !s.Deadline.IsZero() {
			s.PausedFor += time.Unix(0, fact.Deadline).Sub(s.Deadline)
		}
		s.Deadline, s.PausedAt = time.Unix(0, fact.Deadline), 0
	case *pb.Entry_StaticData:
		s.UnsharedStatic.Read, err = s.Mask.DecodeObject(fact.StaticData)
	case *pb.Entry_Caller:
		s.Caller, s.Link = fact.Caller, NextLink(s.Link)
		s.Calls++
	case *pb.Entry_Park:
		s.Park, s.Parks, s.NodeStarted = withParkKind(fact.Park), fact.Park.Number, fact.Park.NodeStarted
		s.PausedAt = fact.Park.PausedAt
	case *pb.Entry_Unwind:
		s.Unwind, s.Deadline, s.NodeStarted = fact.Unwind, time.Time{}, 0
	case *pb.Entry_Undo:
		return s.addUndo(fact.Undo)
	case *pb.Entry_End:
		s.End, s.unanswered = fact.End, nil
	default:
		return ErrNewerFormat
	}
	return err
}

// start opens the execution. For a replay it also drops the runs that no
// longer count, and gives each item that had failed its tries back.
func (s *State) start(start *pb.Start) error {
	s.Start, s.Caller, s.Link = start, start.Caller, &pb.Link{Id: start.Id, Next: 1}
	if start.Replay == nil {
		return nil
	}
	if int(start.Replay.KeptRuns) > len(s.Runs.All()) {
		return errDangling
	}
	if !start.Replay.Undo {
		s.Runs, s.EndedTries, s.undos = s.Runs.First(int(start.Replay.KeptRuns)), nil, undos{}
	}
	s.End, s.Deadline, s.Parks, s.Calls, s.NodeStarted = nil, time.Time{}, 0, 0, 0
	s.StaticChange, s.UnsharedStatic, s.Handled = nil, UnsharedStatic{}, 0
	s.Turns, s.EarlierVariables = nil, len(s.Variables)
	s.PausedAt, s.PausedFor, s.kept, s.Tokens, s.unanswered = 0, 0, nil, 0, nil
	for _, run := range s.Runs.All() {
		s.Handled += run.Handled
		s.noteKept(run)
	}
	for slot, tries := range s.tries {
		s.tries[slot] = tries.forgiven()
	}
	for _, slot := range start.Replay.Reopened {
		delete(s.outcomes[slot.Node], SlotOf(slot))
	}
	return nil
}

func (s *State) addRun(run *Run, footprint int) {
	s.Runs.Add(run)
	s.NodeStarted, s.unanswered = 0, nil
	s.Bytes += footprint
	s.Handled += run.Handled
	s.noteKept(run)
	s.StaticChange = cmp.Or(run.StaticChange, s.StaticChange)
	if run.Error == nil {
		s.dropOutcomes(run)
	}
	if run.CustomData != nil {
		s.CustomData = run.CustomData
		s.addLabels(s.freshLabels(run.CustomData))
	}
}

const recordOverhead = 512

// Keyring returns the keyring that opens the state's sealed parts.
func (s *State) Keyring() *credential.Keyring { return s.keyring }
