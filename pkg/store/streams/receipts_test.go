package streams

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
)

func TestReceiptsComeInOrderUntilTheirHourIsOver(t *testing.T) {
	s := open(t)
	now := time.Now()
	for id, receipt := range []*pb.Receipt{
		{Kind: pb.Receipt_KIND_SWAP, Expires: now.Add(24 * time.Hour).UnixNano()},
		{Kind: pb.Receipt_KIND_PARK, Expires: now.Add(time.Hour).UnixNano()},
		{Kind: pb.Receipt_KIND_TOMBSTONE, Expires: now.Add(3 * time.Hour).UnixNano(), Value: make([]byte, 3<<20)},
	} {
		receipt.Id = uint64(id)
		check(t, s.KeepReceipt(t.Context(), receipt))
	}
	want := func(from time.Time, ids ...uint64) {
		t.Helper()
		var got []uint64
		check(t, s.EachReceipt(t.Context(), from, func(receipt *pb.Receipt) error {
			got = append(got, receipt.Id)
			return nil
		}))
		if !slices.Equal(got, ids) {
			t.Errorf("got the receipts %v, want %v", got, ids)
		}
	}
	want(now.Add(time.Hour))
	check(t, s.TrimReceipts(t.Context(), now.Add(time.Hour)))
	check(t, s.tidy(t.Context(), now.Add(time.Hour)))
	want(time.Unix(-60, 0), 0, 1, 2)
	check(t, s.TrimReceipts(t.Context(), now.Add(2*time.Hour)))
	want(now, 0, 2)
}

func TestATaskCountsAsTakenOnlyIfAWorkerMayHaveActedOnIt(t *testing.T) {
	s := open(t)
	const begun, untouched, queued = 1, 2, 3
	var calls []*group.Call[member]
	for _, id := range []uint64{begun, untouched} {
		calls = append(calls, &group.Call[member]{Request: member{tasksSubject + "q." + steadyLane, pb.Encode(&pb.Task{Id: id, Queue: "q", Park: 7})}})
	}
	s.tasks.flushBundles(calls)
	members := next(t, must(s.Tasks(t.Context(), "q"))[0])
	check(t, s.Enqueue(t.Context(), &pb.Task{Id: queued, Queue: "q"}))
	want := func(taken map[uint64][]Taken) {
		t.Helper()
		if got := must(s.TakenTasks(t.Context())); !reflect.DeepEqual(got, taken) {
			t.Errorf("got %v, want %v", got, taken)
		}
	}
	message := members[0].Sequence()
	want(map[uint64][]Taken{begun: {{ID: begun, Park: 7, Message: message}}, untouched: {{ID: untouched, Park: 7, Message: message}}})

	members[0].Later(time.Second)
	members[1].Later(0)
	awaitBacklog(t, s, 1)
	want(map[uint64][]Taken{begun: {{ID: begun, Park: 7}}})
}
