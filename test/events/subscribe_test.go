package events

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/pb"
)

// outcomes deploys the webhooks "works" and "fails", and returns a function that calls one and waits until it is in HISTORY.
func (r *rig) outcomes() func(path string, body any) client.ID {
	r.Deploy(sketch.Series(sketch.Webhook("works", "onReceived")).JSON())
	r.Deploy(sketch.Series(sketch.Webhook("fails", "onReceived"), sketch.Fail("Fail", "out of stock")).JSON())
	history := must(r.connect("belay").OrderedConsumer(r.t.Context(), "HISTORY", jetstream.OrderedConsumerConfig{}))(r.t)
	return func(path string, body any) client.ID {
		id := must(r.belay.Start(r.t.Context(), client.StartRequest{Path: path, Body: body}))(r.t).ID
		must(history.Next(jetstream.FetchMaxWait(time.Minute)))(r.t)
		return id
	}
}

func TestAPlainConsumerReadsWhatEnded(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	call, js := r.outcomes(), r.connect("subscriber", nats.CustomInboxPrefix("_INBOX_subscriber"))
	ended := must(js.CreateOrUpdateConsumer(ctx, "HISTORY", jetstream.ConsumerConfig{Durable: "audit"}))(t)
	failures := must(js.CreateOrUpdateConsumer(ctx, "DEADLETTERS", jetstream.ConsumerConfig{Durable: "pager", HeadersOnly: true}))(t)
	next := func(consumer jetstream.Consumer) (jetstream.Msg, *pb.Summary) {
		message, summary := must(consumer.Next(jetstream.FetchMaxWait(time.Minute)))(t), &pb.Summary{}
		encoded := must(base64.RawStdEncoding.DecodeString(message.Headers().Get("Belay-Summary")))(t)
		must(true, proto.Unmarshal(encoded, summary))(t)
		return must(message, message.DoubleAck(ctx))(t), summary
	}

	small := call("works", nil)
	message, summary := next(ended)
	var record pb.Record
	must(true, proto.Unmarshal(message.Data(), &record))(t)
	equal(t, "the subject", message.Subject(), "belay.history."+small.String())
	equal(t, "whether the body has that summary and a journal", proto.Equal(record.Summary, summary) && record.Journal != nil, true)

	large := call("fails", strings.Fields(strings.Repeat(strings.Repeat("x", 1000)+" ", 1500)))
	message, summary = next(ended)
	equal(t, "whether a large record is elsewhere", message.Headers().Get("Belay-Payload") != "" && len(message.Data()) == 0, true)
	equal(t, "its status", summary.Status, pb.Status_STATUS_ERROR)
	_, summary = next(failures)
	equal(t, "the first failure", client.ID(summary.Id), large)

	must(r.belay.DeleteExecution(ctx, small))(t)
	message, _ = next(ended)
	equal(t, "the marker of a deletion", message.Headers().Get("Belay-Closed"), "true")
}

// These are the requests that nats.js 2.29 and 3.4 were seen to make, and nats.go does not.
func TestASubscriberMayAskWhatNATSJSAsks(t *testing.T) {
	t.Parallel()
	js := newRig(t).connect("subscriber", nats.CustomInboxPrefix("_INBOX_subscriber"))
	must(js.AccountInfo(t.Context()))(t)
	for _, name := range []string{"HISTORY", "DEADLETTERS"} {
		equal(t, "the stream", must(js.Stream(t.Context(), name))(t).CachedInfo().Config.Name, name)
	}
}

func TestTheCommandTailsWhatEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	call := r.outcomes()
	tail := func(args ...string) *pb.Summary {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var out strings.Builder
		command, summary := cli.Belay(nil), &pb.Summary{}
		command.SetOut(&out)
		command.SetArgs(append([]string{"events", "--nats-url", r.natsURL("subscriber"), "--inbox", "_INBOX_subscriber", "--count", "1"}, args...))
		must(true, command.ExecuteContext(ctx))(t)
		equal(t, "the number of lines", strings.Count(out.String(), "\n"), 1)
		return must(summary, protojson.Unmarshal([]byte(out.String()), summary))(t)
	}
	first := call("works", nil)
	equal(t, "the oldest", client.ID(tail("--all", "--durable", "mine").Id), first)
	must(r.belay.DeleteExecution(t.Context(), first))(t)
	second := call("fails", nil)
	equal(t, "the next under that name", client.ID(tail("--all", "--durable", "mine").Id), second)
	equal(t, "the failure", tail("--all", "--failed").ErrorMessage, "out of stock")
}
