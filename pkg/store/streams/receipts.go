package streams

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/pb"
)

// receiptsSubject is followed by "progress" or "keys", the hour in which the receipts expire, and the size of the bundle.
const receiptsSubject = "belay.receipts."

func hourOf(at time.Time) int64 { return at.Unix() / 3600 }

// KeepReceipt returns once the receipt is on disk.
func (s *Streams) KeepReceipt(ctx context.Context, receipt *pb.Receipt) error {
	topic := "keys"
	if receipt.Kind == pb.Receipt_KIND_PARK {
		topic = "progress"
	}
	return s.receipts.push(ctx, fmt.Sprintf("%s%s.%d", receiptsSubject, topic, hourOf(time.Unix(0, receipt.Expires))), "", pb.EncodeSharing(receipt), false)
}

// EachReceipt visits, in order, the receipts that were kept from a time until the call.
func (s *Streams) EachReceipt(ctx context.Context, from time.Time, visit func(*pb.Receipt) error) error {
	return s.eachBundleOfReceipts(ctx, from, func(bundle *jetstream.RawStreamMsg) error { return eachMember(ctx, s, bundle, visit) })
}

// ShredReceipts shreds each message, kept from a time on, that holds an erased receipt. Renew gets all of its receipts first.
func (s *Streams) ShredReceipts(ctx context.Context, from time.Time, isErased func(*pb.Receipt) bool, renew func(*pb.Receipt) error) error {
	return s.eachBundleOfReceipts(ctx, from, func(bundle *jetstream.RawStreamMsg) error {
		holdsErased := false
		err := eachMember(ctx, s, bundle, func(receipt *pb.Receipt) error {
			holdsErased = holdsErased || isErased(receipt)
			return nil
		})
		if err != nil || !holdsErased {
			return err
		}
		if err := eachMember(ctx, s, bundle, renew); err != nil {
			return err
		}
		return s.receipts.shred(ctx, bundle.Sequence)
	})
}

func (s *Streams) eachBundleOfReceipts(ctx context.Context, from time.Time, visit func(*jetstream.RawStreamMsg) error) error {
	consumer, err := s.js.OrderedConsumer(ctx, s.receipts.name, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &from, InactiveThreshold: time.Minute, MaxResetAttempts: 1,
	})
	if err != nil {
		return err
	}
	left := consumer.CachedInfo().NumPending
	if left == 0 {
		return nil
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(maxBatchBytes))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for left > 0 {
		message, err := messages.Next(jetstream.NextMaxWait(requestTimeout))
		if err != nil {
			return err
		}
		metadata, err := message.Metadata()
		if err != nil {
			return err
		}
		left = min(left-1, metadata.NumPending)
		if err := visit(&jetstream.RawStreamMsg{Sequence: metadata.Sequence.Stream, Header: message.Headers(), Data: message.Data()}); err != nil {
			return err
		}
	}
	return nil
}

// eachMember decodes the members of a bundle. One whose payload has been removed has none.
func eachMember[M any, P interface {
	*M
	proto.Message
}](ctx context.Context, s *Streams, message *jetstream.RawStreamMsg, visit func(P) error) error {
	var bundle pb.Bundle
	if err := s.decode(ctx, message, &bundle); err != nil && !errors.Is(err, ErrGone) {
		return err
	}
	for _, encoded := range bundle.Members {
		member := P(new(M))
		if err := proto.Unmarshal(encoded, member); err != nil {
			return err
		}
		if err := visit(member); err != nil {
			return err
		}
	}
	return nil
}

// TrimReceipts removes the receipts of the hours that are over. They have no limit on
// their age, because they must outlast an outage of Redis, however long it is.
func (s *Streams) TrimReceipts(ctx context.Context, now time.Time) error {
	handle, err := s.js.Stream(ctx, s.receipts.name)
	if err != nil {
		return err
	}
	info, err := handle.Info(ctx, jetstream.WithSubjectFilter(receiptsSubject+">"))
	if err != nil {
		return err
	}
	over := map[string]bool{}
	for subject := range info.State.Subjects {
		unsized := subject[:strings.LastIndexByte(subject, '.')]
		if hour, err := strconv.ParseInt(unsized[strings.LastIndexByte(unsized, '.')+1:], 10, 64); err == nil && hour < hourOf(now) {
			over[unsized] = true
		}
	}
	for unsized := range over {
		if err := handle.Purge(ctx, jetstream.WithPurgeSubject(unsized+".*")); err != nil {
			return err
		}
	}
	return nil
}
