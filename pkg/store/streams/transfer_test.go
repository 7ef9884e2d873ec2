package streams

import (
	"bytes"
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/pb"
)

func TestLargeMessagesAreReadOnlyWhenThereIsRoom(t *testing.T) {
	s := open(t)
	const count, size = 6, 2*windowBytes + 1000
	journal := make([]byte, size)
	must(rand.Read(journal))
	var running sync.WaitGroup
	for id := range uint64(count) {
		running.Go(func() {
			if err := s.Wake(t.Context(), &pb.Task{Id: id, WorkflowId: "large", Journal: journal}); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()

	// The share has room for one, and one more may overdraw.
	pool := capacity.NewPool(capacity.Size{Budget: 2 * payloadCopies * size})
	ctx, stop := context.WithTimeout(capacity.WithPool(t.Context(), pool), time.Minute)
	handled, release := make(chan *pb.Task, count+1), make(chan struct{})
	running.Go(func() {
		must(s.Wakeups(ctx)).Consume(ctx, ctx, 4096, func(_ context.Context, data []byte) error {
			task := &pb.Task{}
			err := proto.Unmarshal(data, task)
			handled <- task
			<-release
			return err
		})
	})
	for pool.Usage().WaitingForMemory < count-2 && Pause(ctx, time.Millisecond) { //nolint:revive // Only asking can tell.
	}
	<-handled
	<-handled
	check(t, s.Wake(ctx, &pb.Task{WorkflowId: "small"}))
	if task := <-handled; task.WorkflowId != "small" {
		t.Error("a third large message was read, ahead of a small one")
	}
	close(release)
	for range count - 2 {
		if task := <-handled; !bytes.Equal(task.Journal, journal) {
			t.Errorf("task %d came with %d other bytes", task.Id, len(task.Journal))
		}
	}
	stop()
	running.Wait()
}
