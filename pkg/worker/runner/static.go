package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
)

// staticView is the static data that one run of a node starts from.
type staticView struct {
	step *step

	mu sync.Mutex
	// read is nil until a script asks. Revision is the stored one that a change replaces.
	read     *item.Object
	revision uint64
}

func (v *staticView) get(ctx context.Context) (*item.Object, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.read != nil {
		return v.read, nil
	}
	s := v.step
	var known *pb.StaticData
	s.recorder.locked(func() {
		known = s.FixedStaticData(s.state)
		if s.state.Start.Manual {
			known = cmp.Or(known, s.state.StaticChange)
		}
	})
	var err error
	if known != nil {
		v.read, err = s.env.openStaticData(known)
		return v.read, err
	}
	read, revision, err := s.env.Catalog.StaticData(ctx, s.plan)
	if err != nil {
		return nil, err
	}
	v.read = read
	if s.Node.Program.Script.MayCall && s.purpose == live {
		v.record(revision)
	}
	return read, nil
}

// record lets a replay build the same requests.
func (v *staticView) record(revision uint64) {
	s := v.step
	s.recorder.locked(func() {
		before := s.state.StaticRead(s.Node.Name, s.Run)
		if before.GetExecution() != s.state.Start.Id || before.Data.Revision != revision {
			s.state.RecordStaticRead(s.Node.Name, s.Run, &pb.StaticData{Sealed: s.env.Keyring.Seal(item.AppendJSON(nil, v.read)), Revision: revision})
		}
	})
}

func (e *Environment) openStaticData(data *pb.StaticData) (*item.Object, error) {
	plain, err := e.Keyring.Open(data.Sealed)
	if err != nil {
		return nil, err
	}
	value, err := item.ParseStored(string(plain))
	return item.AsObject(value), err
}

// changesStaticData reports whether the completed step has a change for other executions to see.
func (s *step) changesStaticData() bool {
	return s.staticData != nil && s.SharesStaticData(s.state.Start) && !s.Fails()
}

// catchUp makes a completed step's change one to the present static data, while the execution has
// the turn. It returns the step to go on with. Unless that is done, it has yet to run.
func (s *step) catchUp(ctx context.Context) (current *step, done bool, err error) {
	present, revision, err := s.env.Catalog.StaticData(ctx, s.plan)
	if err != nil {
		return s, false, err
	}
	s.static.revision = revision
	if item.Equal(present, s.static.read) {
		return s, true, nil
	}
	again := newStep(s.execution, s.Step)
	again.started, again.static.read, again.static.revision = s.started, present, revision
	if !s.hasOperations {
		return again, false, nil
	}
	// The script runs on the present data and its recorded results. That counts if it asks for the same operations.
	again.purpose = rebuilding
	RunUnits(ctx, &again.Work, again, 1, nil)
	if again.IsComplete() && slices.EqualFunc(again.Results, s.Results, func(a, b engine.Result) bool { return (a.Err == nil) == (b.Err == nil) }) {
		return again, true, nil
	}
	var clashes []string
	s.staticData, clashes = engine.MergeStaticData(s.static.read, s.staticData, present)
	for _, place := range clashes {
		s.log("static data: another execution has changed " + place + " since this one read it, and its value stands")
	}
	return s, true, context.Cause(ctx)
}

// staticChange returns the static data that the run leaves, or nil if it is as it was. It is sealed, as scripts keep tokens there.
func (s *step) staticChange() (*pb.StaticData, *fault.Error) {
	if s.staticData == nil || s.IsRepair() {
		return nil, nil
	}
	encoded := item.AppendJSON(nil, s.staticData)
	if len(encoded) > workflow.MaxStaticData {
		return nil, fault.Fatal(fault.Limit, "the workflow's static data is past the limit of %d KiB", workflow.MaxStaticData>>10)
	}
	return &pb.StaticData{Sealed: s.env.Keyring.Seal(encoded), Revision: s.static.revision}, nil
}
