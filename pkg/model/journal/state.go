package journal

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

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
	// Attempts are in the order in which they ended.
	Attempts []*pb.Attempt
	// Caller is who takes the next answer; Calls counts the calls to the resume URL.
	Caller *pb.Caller
	Calls  uint32
	// Deadline is the zero time until the execution has begun, and if it has no timeout.
	Deadline time.Time
	// PausedAt is set while a pause holds the timeout. PausedFor is how far pauses have moved the deadline.
	PausedAt  int64
	PausedFor time.Duration
	// StaticData is nil until it is first read.
	StaticData    *item.Object
	StaticChanged bool
	CustomData    *item.Object
	// Parks counts the parks so far. Park is set while the latest entry is one.
	Parks uint32
	Park  *pb.Park
	End   *pb.End
	// NodeStarted is when the unfinished node began, if it has parked.
	NodeStarted int64
	// Awaited is the slot of the operation whose sub-workflow has yet to report, if any.
	Awaited *Slot
	// Handled counts the items that failed and went on through On Error.
	Handled int
	// Bytes estimates the memory that the execution holds.
	Bytes int
	Mask  *Mask

	keyring    *credential.Keyring
	operations []*pb.Operation
	bySlot     map[Slot]int
	tries      map[Slot]Tries
	kept       map[Slot]*Run
	unsaved    []*pb.Entry
}

// Tries is how an item of a node's run has fared.
type Tries struct {
	// Failed counts the failed tries, of which Forgiven came before a replay.
	Failed, Forgiven uint32
	// Since is when the first try that is not forgiven began.
	Since int64
	// Last is the latest failed try that is not forgiven.
	Last *pb.Attempt
	// Recovered is true once a later try has succeeded.
	Recovered bool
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

// Load applies the next part of a journal.
func (s *State) Load(part []byte) error {
	var journal pb.Journal
	if err := proto.Unmarshal(part, &journal); err != nil {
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
	case *pb.Entry_Operation:
		s.setOperation(fact.Operation)
	case *pb.Entry_Attempt:
		s.addAttempt(fact.Attempt)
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
		s.StaticData, err = s.Mask.DecodeObject(fact.StaticData)
	case *pb.Entry_Caller:
		s.Caller = fact.Caller
		s.Calls++
	case *pb.Entry_Park:
		s.Park, s.Parks, s.NodeStarted = fact.Park, fact.Park.Number, fact.Park.NodeStarted
		s.PausedAt = fact.Park.PausedAt
	case *pb.Entry_End:
		s.End = fact.End
	default:
		return ErrNewerFormat
	}
	return err
}

// start opens the execution. For a replay it also drops the runs that no
// longer count, and gives each item that had failed its tries back.
func (s *State) start(start *pb.Start) error {
	s.Start, s.Caller = start, start.Caller
	if start.Replay == nil {
		return nil
	}
	if int(start.Replay.KeptRuns) > len(s.Runs.All()) {
		return errDangling
	}
	s.Runs = s.Runs.First(int(start.Replay.KeptRuns))
	s.End, s.Deadline, s.Parks, s.Calls, s.NodeStarted = nil, time.Time{}, 0, 0, 0
	s.StaticData, s.StaticChanged, s.Attempts, s.Handled = nil, false, nil, 0
	s.PausedAt, s.PausedFor, s.kept = 0, 0, nil
	for _, run := range s.Runs.All() {
		s.Handled += run.Handled
		s.noteKept(run)
	}
	for slot, tries := range s.tries {
		s.tries[slot] = Tries{Failed: tries.Failed, Forgiven: tries.Failed}
	}
	return nil
}

func (s *State) addRun(run *Run, footprint int) {
	s.Runs.Add(run)
	s.NodeStarted = 0
	s.Bytes += footprint
	s.Handled += run.Handled
	s.noteKept(run)
	if run.StaticData != nil {
		s.StaticData, s.StaticChanged = run.StaticData, true
	}
	if run.CustomData != nil {
		s.CustomData = run.CustomData
	}
}

const recordOverhead = 512

func (s *State) setOperation(op *pb.Operation) {
	s.Bytes += recordOverhead + len(op.SealedResult) + len(op.Error.GetDetail())
	slot := SlotOf(op.Slot)
	if op.State == pb.Operation_STATE_WAITING && op.Child != 0 {
		s.Awaited = new(slot)
	} else if s.Awaited != nil && *s.Awaited == slot {
		s.Awaited = nil
	}
	if at, known := s.bySlot[slot]; known {
		s.operations[at] = op
		return
	}
	if s.bySlot == nil {
		s.bySlot = map[Slot]int{}
	}
	s.bySlot[slot] = len(s.operations)
	s.operations = append(s.operations, op)
}

func (s *State) addAttempt(attempt *pb.Attempt) {
	s.Bytes += recordOverhead + len(attempt.Error.GetDetail())
	s.Attempts = append(s.Attempts, attempt)
	if s.tries == nil {
		s.tries = map[Slot]Tries{}
	}
	slot := SlotOf(attempt.Slot)
	tries := s.tries[slot]
	if tries.Recovered = attempt.Error == nil; !tries.Recovered {
		tries.Failed, tries.Last, tries.Since = attempt.Try, attempt, cmp.Or(tries.Since, attempt.Started)
	}
	s.tries[slot] = tries
}

// Operation returns the operation in a slot, or nil. It must not be changed.
func (s *State) Operation(slot Slot) *pb.Operation {
	if at, known := s.bySlot[slot]; known {
		return s.operations[at]
	}
	return nil
}

// ItemOperations returns the operations of the item in a slot, in order; the slot's call is 0.
func (s *State) ItemOperations(slot Slot) []*pb.Operation {
	var operations []*pb.Operation
	for ; s.Operation(slot) != nil; slot.Call++ {
		operations = append(operations, s.Operation(slot))
	}
	return operations
}

// Operations returns every operation of the replay chain, in the order in which they began.
func (s *State) Operations() []*pb.Operation { return s.operations }

// Key returns an operation's idempotency key.
func (s *State) Key(op *pb.Operation) string { return KeyOf(s.Start.Root, op) }

// Tries returns how the item in a slot has fared; the slot's call is 0.
func (s *State) Tries(slot Slot) Tries { return s.tries[slot] }

// Keyring returns the keyring that opens the state's sealed parts.
func (s *State) Keyring() *credential.Keyring { return s.keyring }
