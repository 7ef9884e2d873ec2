package streams

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Streams { return openWith(t, Config{}) }

func openWith(t *testing.T, config Config) *Streams {
	t.Parallel()
	server := must(natsserver.NewServer(&natsserver.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir()}))
	server.Start()
	t.Cleanup(func() { server.Shutdown(); server.WaitForShutdown() })
	config.Options = []nats.Option{nats.InProcessServer(server)}
	s := must(Open(t.Context(), config))
	t.Cleanup(s.Close)
	return s
}

// next returns the members of the next message on a queue.
func next(t *testing.T, queue *Queue) (deliveries []Delivery) {
	for deliveries == nil {
		check(t, queue.Pull(t.Context(), 1, func(d Delivery) { deliveries = append(deliveries, d) }))
	}
	return deliveries
}

func taskOf(t *testing.T, d Delivery) *pb.Task {
	task := &pb.Task{}
	check(t, proto.Unmarshal(must(d.Data(t.Context())), task))
	return task
}

func awaitBacklog(t *testing.T, s *Streams, tasks int) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for must(s.Backlog(ctx))["q"] != tasks {
		Pause(ctx, 5*time.Millisecond)
	}
}

func TestABundleIsAcknowledgedOnlyWhenEachMemberIsDoneOrDetached(t *testing.T) {
	s := open(t)
	var calls []*group.Call[member]
	for id := range uint64(3) {
		calls = append(calls, &group.Call[member]{Request: member{tasksSubject + "q." + steadyLane, pb.Encode(&pb.Task{Id: id, Queue: "q"})}})
	}
	s.tasks.flushBundles(calls)
	members := next(t, must(s.Tasks(t.Context(), "q"))[0])
	members[0].Ack(t.Context())
	members[0].Ack(t.Context())
	members[1].Later(0)
	if again := taskOf(t, next(t, must(s.Wakeups(t.Context())))[0]); again.Id != 1 || !again.Alone {
		t.Errorf("the task came back as %v", again)
	}
	if backlog := must(s.Backlog(t.Context()))["q"]; backlog != 3 {
		t.Errorf("with a member still running, the queue holds %d tasks", backlog)
	}
	members[2].Ack(t.Context())
	awaitBacklog(t, s, 0)
}

func TestABurstLeavesRoomForOtherWorkflows(t *testing.T) {
	s := open(t)
	lanes := must(s.Tasks(t.Context(), "q"))
	var burst sync.WaitGroup
	for range 1000 {
		burst.Go(func() { _ = s.Enqueue(t.Context(), &pb.Task{Queue: "q", WorkflowId: "busy"}) })
	}
	burst.Wait()
	awaitBacklog(t, s, 1000)
	check(t, s.Enqueue(t.Context(), &pb.Task{Queue: "q", WorkflowId: "quiet"}))
	for ahead := 0; ; {
		members := next(t, lanes[0])
		if taskOf(t, members[0]).WorkflowId == "quiet" {
			return
		}
		if ahead += len(members); ahead > steadyPlaces {
			t.Fatalf("%d tasks of the burst came first", ahead)
		}
	}
}

func TestAPayloadGoesWithItsMessage(t *testing.T) {
	s, large := open(t), []byte(strings.Repeat("x", 3<<20))
	objects := func() int {
		list, _ := s.payloads.List(t.Context())
		return len(list)
	}
	check(t, s.Enqueue(t.Context(), &pb.Task{Queue: "q", Journal: large}))
	check(t, s.Archive(t.Context(), &pb.Record{Summary: &pb.Summary{Id: 1}, Journal: large}))
	delivery, stored := next(t, must(s.Tasks(t.Context(), "q"))[0])[0], must(s.Archived(t.Context(), 1, true))
	if len(taskOf(t, delivery).Journal) != len(large) || len(stored.Journal) != len(large) || objects() != 2 {
		t.Fatalf("the data did not come back whole from %d objects", objects())
	}
	delivery.Ack(t.Context())
	check(t, s.DeleteArchived(t.Context(), stored))
	if _, err := delivery.Data(t.Context()); objects() != 0 || !errors.Is(err, ErrGone) {
		t.Errorf("%d objects are left, and the task's data gives %v", objects(), err)
	}
}

func TestHistoryIsHeldToItsSizeWithItsPayloads(t *testing.T) {
	s := open(t)
	s.config.History.Bytes = 5 << 20
	for id := range uint64(4) {
		check(t, s.Archive(t.Context(), &pb.Record{Summary: &pb.Summary{Id: id}, Journal: make([]byte, 2<<20)}))
	}
	check(t, s.Tidy(t.Context()))
	check(t, s.tidy(t.Context(), time.Now().Add(2*orphanAge)))
	_, oldest := s.Archived(t.Context(), 1, false)
	if objects := must(s.payloads.List(t.Context())); len(objects) != 2 || !errors.Is(oldest, ErrNotFound) || len(must(s.Archived(t.Context(), 2, true)).Journal) != 2<<20 {
		t.Errorf("%d objects are left, and the second execution gives %v", len(objects), oldest)
	}
}

func TestNoProcessStartsOnHalfARestore(t *testing.T) {
	s := openWith(t, Config{Restoring: true})
	process := s.config
	process.Restoring = false
	if _, err := Open(t.Context(), process); !errors.Is(err, errRestoring) {
		t.Errorf("before the restore has finished, a start gives %v", err)
	}
	check(t, s.FinishRestore(t.Context()))
	must(Open(t.Context(), process)).Close()
}

func TestARevisionFromBeforeARestoreStillChangesItsKeyOnce(t *testing.T) {
	const revision = 2
	s, ctx := openWith(t, Config{Restoring: true}), t.Context()
	messages := must(s.Import(ctx, map[string]uint64{StateStream: revision}))
	check(t, messages.Add(ctx, &pb.StoredMessage{Stream: StateStream, Subject: []byte("$KV.STATE.key"), Data: []byte("old"), Sequence: revision}))
	check(t, messages.Flush())
	stale := s.UpdateState(ctx, "key", []byte("stale"), revision-1)
	check(t, s.UpdateState(ctx, "key", []byte("new"), revision))
	repeat := s.UpdateState(ctx, "key", []byte("repeat"), revision)
	if value := string(must(s.State.Get(ctx, "key")).Value()); value != "new" || !IsConflict(stale) || !IsConflict(repeat) {
		t.Errorf("the key holds %q; a stale change gave %v, and a repeat %v", value, stale, repeat)
	}
}

func TestABackupMissesNoTaskThatIsOnTheMove(t *testing.T) {
	const tasks = 50
	s := open(t)
	wakeups, lanes := must(s.Wakeups(t.Context())), must(s.Tasks(t.Context(), "q"))
	for id := range uint64(tasks) {
		check(t, s.Wake(t.Context(), &pb.Task{Id: id, Queue: "q", WorkflowId: strconv.FormatUint(id, 10), Journal: make([]byte, id%10/9<<20)}))
	}
	// moveAll takes all the tasks that are left on a queue one step further.
	moveAll := func(from *Queue, left uint64, to func(context.Context, *pb.Task) error) {
		for range left {
			d := next(t, from)[0]
			check(t, to(t.Context(), taskOf(t, d)))
			d.Ack(t.Context())
		}
		for must(from.stream.state(t.Context())).Msgs > 0 {
			Pause(t.Context(), time.Millisecond)
		}
	}
	// Each time the reader has met one task, the others get away from it.
	moves := []func(){
		func() { moveAll(wakeups, tasks, s.Enqueue) }, func() { moveAll(lanes[0], tasks, s.Wake) },
	}
	seen := map[uint64]bool{}
	check(t, s.Export().Tasks(t.Context(), func(encoded []byte) error {
		var task pb.Task
		err := proto.Unmarshal(encoded, &task)
		if seen[task.Id] = true; len(moves) > 0 {
			moves[0]()
			moves = moves[1:]
		}
		return err
	}))
	if len(seen) != tasks {
		t.Errorf("the backup has %d of %d tasks", len(seen), tasks)
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	s, newer := open(t), strconv.Itoa(Format+1)
	message := bundleMessage(tasksSubject+"q."+steadyLane, []byte("unknown"))
	message.Header = nats.Header{formatHeader: {newer}}
	must(s.js.PublishMsg(t.Context(), message, jetstream.WithExpectStream("TASKS")))
	if _, err := next(t, must(s.Tasks(t.Context(), "q"))[0])[0].Data(t.Context()); !errors.Is(err, journal.ErrNewerFormat) {
		t.Errorf("a newer message gives %v", err)
	}
	must(s.State.PutString(t.Context(), formatKey, newer))
	if _, err := Open(t.Context(), s.config); !errors.Is(err, journal.ErrNewerFormat) {
		t.Errorf("a newer store gives %v", err)
	}
}

func TestALateRecordBringsNoErasedExecutionBack(t *testing.T) {
	s := open(t)
	record := &pb.Record{Summary: &pb.Summary{Id: 1, ErrorMessage: "data", Labels: map[string]string{"order": "1"}}, Journal: []byte("data")}
	check(t, s.Archive(t.Context(), record))
	check(t, s.ShredArchived(t.Context(), record.Summary))
	check(t, s.Archive(t.Context(), record))
	if stored := must(s.Archived(t.Context(), 1, true)); !stored.Closed || stored.Summary.ErrorMessage != "" || stored.Summary.Labels != nil {
		t.Errorf("HISTORY holds %v, and closed is %v", stored.Record, stored.Closed)
	}
}
