package streams

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// repeatHeader marks a message that was only moved, and that every consumer of that time had already had.
const repeatHeader = "Belay-Repeat"

// move stores some of the messages up to a sequence number again, each under its own subject. One that has been replaced meanwhile stays so.
func (st *stream) move(ctx context.Context, selects func(*jetstream.RawStreamMsg) bool, last uint64) error {
	seen, err := st.seenByAll(ctx)
	if err != nil {
		return err
	}
	var moves errgroup.Group
	moves.SetLimit(maxBatch)
	memory := semaphore.NewWeighted(maxBatchBytes)
	err = st.each(ctx, ">", 0, last, func(message *jetstream.RawStreamMsg) error {
		if !selects(message) {
			return nil
		}
		size := int64(min(len(message.Data), maxBatchBytes))
		if err := memory.Acquire(ctx, size); err != nil {
			return err
		}
		moves.Go(func() error {
			defer memory.Release(size)
			if err := st.publish(ctx, moved(message, message.Sequence <= seen)); !IsConflict(err) {
				return err
			}
			return nil
		})
		return nil
	})
	return errors.Join(err, moves.Wait())
}

func moved(message *jetstream.RawStreamMsg, repeat bool) *nats.Msg {
	header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(message.Sequence, 10)}}
	for name, values := range message.Header {
		if strings.HasPrefix(name, scheduleHeader) || !strings.HasPrefix(name, "Nats-") && name != repeatHeader {
			header[name] = values
		}
	}
	if lasts, err := time.ParseDuration(message.Header.Get(jetstream.MsgTTLHeader)); err == nil {
		header.Set(jetstream.MsgTTLHeader, max(lasts-time.Since(message.Time), time.Second).Round(time.Second).String())
	}
	if repeat {
		header.Set(repeatHeader, "true")
	}
	return &nats.Msg{Subject: message.Subject, Header: header, Data: message.Data}
}

// seenByAll returns the sequence number up to which no consumer needs anything.
func (st *stream) seenByAll(ctx context.Context) (uint64, error) {
	seen := uint64(math.MaxUint64)
	listing := st.handle.ListConsumers(ctx)
	for consumer := range listing.Info() {
		seen = min(seen, doneUpTo(consumer))
	}
	return seen, listing.Err()
}
