package streams

import (
	"context"
	"maps"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
)

const (
	// maxBatch is the server's limit on an atomic batch.
	maxBatch = 1000
	// maxBatchBytes keeps a batch well inside the server's buffers.
	maxBatchBytes = 8 << 20
	// minBatch is where one sync for all starts to outweigh a batch's fixed cost.
	minBatch = 12
)

type stream struct {
	*Streams
	name      string
	handle    jetstream.Stream
	publisher *group.Committer[*nats.Msg]
	bundler   *group.Committer[member]
	writes    writeWatch
}

// publish returns once the message is durable. After an error it may be stored all the same.
func (st *stream) publish(ctx context.Context, message *nats.Msg) error {
	return st.publishPieces(ctx, message, pb.Pieces{message.Data})
}

// publishPieces is publish for a message whose data is given apart.
func (st *stream) publishPieces(ctx context.Context, message *nats.Msg, data pb.Pieces) error {
	if !st.Connected() {
		return nats.ErrDisconnected
	}
	if err := st.attach(ctx, message, data); err != nil {
		return st.writes.note(err)
	}
	return st.writes.note(st.publisher.Do(ctx, message))
}

func (st *stream) flush(calls []*group.Call[*nats.Msg]) {
	for len(calls) > 0 {
		count, size := 0, 0
		for ; count < len(calls) && size < maxBatchBytes; count++ {
			size += len(calls[count].Request.Data)
		}
		// One failed condition fails a whole batch, so each message then gets its own answer.
		if count < minBatch || st.publishTogether(messagesOf(calls[:count])) != nil {
			st.publishEach(calls[:count])
		}
		calls = calls[count:]
	}
}

func messagesOf(calls []*group.Call[*nats.Msg]) []*nats.Msg {
	messages := make([]*nats.Msg, len(calls))
	for i, call := range calls {
		messages[i] = call.Request
	}
	return messages
}

func (st *stream) publishTogether(batch []*nats.Msg) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	messages := make([]*nats.Msg, len(batch))
	for i, message := range batch {
		// The batch adds headers of its own, which must not be there if it is given up.
		messages[i] = &nats.Msg{Subject: message.Subject, Data: message.Data, Header: make(nats.Header, len(message.Header)+3)}
		maps.Copy(messages[i].Header, message.Header)
	}
	_, err := jetstreamext.PublishMsgBatch(ctx, st.js, messages, jetstreamext.BatchFlowControl{AckTimeout: requestTimeout})
	return err
}

func (st *stream) publishEach(calls []*group.Call[*nats.Msg]) {
	futures := make([]jetstream.PubAckFuture, len(calls))
	for i, call := range calls {
		futures[i], call.Err = st.js.PublishMsgAsync(call.Request, jetstream.WithRetryAttempts(0))
	}
	for i, call := range calls {
		if call.Err == nil {
			select {
			case <-futures[i].Ok():
			case call.Err = <-futures[i].Err():
			}
		}
	}
}

// state asks through a handle of its own, because a handle's cached info is not safe to share.
func (st *stream) state(ctx context.Context) (jetstream.StreamState, error) {
	return st.stateOf(ctx, st.name)
}

func (s *Streams) stateOf(ctx context.Context, name string) (jetstream.StreamState, error) {
	handle, err := s.js.Stream(ctx, name)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return handle.CachedInfo().State, nil
}
