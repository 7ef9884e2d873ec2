package streams

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/group"
)

// A message on a queue is a bundle: the tasks or failure reports that were published
// while the one before was being synced. The server's cost is for each
// message, a sync to store it and another to remove it, so under load it is shared.
const (
	// MaxBundle bounds how unevenly a burst can fall on workers.
	MaxBundle      = 64
	maxBundleBytes = 256 << 10
	// membersField is the number of Bundle.members.
	membersField = 1
)

// member is a task or a failure report on its way to a queue.
type member struct {
	// subject lacks its last token, which is the size of the bundle.
	subject string
	data    []byte
}

func bundleMessage(subject string, members ...[]byte) *nats.Msg {
	return &nats.Msg{Subject: subject + "." + strconv.Itoa(len(members)), Data: pb.Encode(&pb.Bundle{Members: members})}
}

// soleMember returns the member of a bundle that has only one, without copying it.
func soleMember(bundle []byte) (member []byte, ok bool) {
	number, kind, tagLength := protowire.ConsumeTag(bundle)
	if tagLength < 0 || number != membersField || kind != protowire.BytesType {
		return nil, false
	}
	member, length := protowire.ConsumeBytes(bundle[tagLength:])
	return member, tagLength+length == len(bundle)
}

// push returns once data is durable on a queue. With alone, it gets a message of its own.
func (st *stream) push(ctx context.Context, subject, workflowID string, data pb.Pieces, alone bool) error {
	if alone || data.Len() > maxBundleBytes {
		message := &nats.Msg{Subject: subject + ".1", Header: nats.Header{ownerHeader: {workflowID}}}
		return st.publishPieces(ctx, message, pb.Pieces{}.AppendField(membersField, data...))
	}
	if !st.Connected() {
		return nats.ErrDisconnected
	}
	return st.writes.note(st.bundler.Do(ctx, member{subject, data.Join()}))
}

func (st *stream) flushBundles(calls []*group.Call[member]) {
	type bundle struct {
		subject string
		calls   []*group.Call[member]
		members [][]byte
		bytes   int
	}
	var bundles []*bundle
	filling := map[string]*bundle{}
	for _, call := range calls {
		m := call.Request
		b := filling[m.subject]
		if b == nil || len(b.members) == MaxBundle || b.bytes > maxBundleBytes {
			b = &bundle{subject: m.subject}
			filling[m.subject], bundles = b, append(bundles, b)
		}
		b.calls, b.members, b.bytes = append(b.calls, call), append(b.members, m.data), b.bytes+len(m.data)
	}
	messages := make([]*group.Call[*nats.Msg], len(bundles))
	for i, b := range bundles {
		messages[i] = &group.Call[*nats.Msg]{Request: bundleMessage(b.subject, b.members...)}
	}
	st.publishEach(messages)
	for i, b := range bundles {
		for _, call := range b.calls {
			call.Err = messages[i].Err
		}
	}
}
