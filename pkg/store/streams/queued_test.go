package streams

import (
	"context"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
)

func TestAnExecutionThatWasFoundQueuedIsRunningOnceItsTaskIsTaken(t *testing.T) {
	s := open(t)
	lane, queued := must(s.Tasks(t.Context(), "q"))[0], s.Queued()
	start := &pb.Journal{Entries: []*pb.Entry{{Fact: &pb.Entry_Start{Start: &pb.Start{Id: 7}}}}}
	check(t, s.Enqueue(t.Context(), &pb.Task{Id: 7, Queue: "q", Journal: pb.Encode(start)}))
	if status := must(queued.Find(t.Context(), 7)).GetStatus(); status != pb.Status_STATUS_NEW {
		t.Fatalf("before any worker has it, it is %s", status)
	}
	next(t, lane)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for must(queued.Find(ctx, 7)).GetStatus() != pb.Status_STATUS_RUNNING {
		if !Pause(ctx, 5*time.Millisecond) {
			t.Fatal("a worker has it, and it is still queued")
		}
	}
}
