package chaos

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// jetStream connects as an operator would.
func (r *rig) jetStream(servers ...*fleet.Process) jetstream.JetStream {
	conn, err := nats.Connect(addresses(servers, ","), nats.MaxReconnects(-1))
	r.must(err)
	r.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	r.must(err)
	return js
}

// stream waits for a server that may still be starting.
func (r *rig) stream(js jetstream.JetStream, name string) (stream jetstream.Stream) {
	r.Helper()
	testbed.Eventually(r, "stream "+name, func() bool {
		var err error
		stream, err = js.Stream(r.Context(), name)
		return err == nil
	})
	return stream
}

// editStream returns the function that undoes the edit.
func (r *rig) editStream(js jetstream.JetStream, name string, edit func(*jetstream.StreamConfig)) (undo func()) {
	before := r.stream(js, name).CachedInfo().Config
	update := func(config jetstream.StreamConfig) {
		_, err := js.UpdateStream(r.Context(), config)
		r.must(err)
	}
	after := before
	edit(&after)
	update(after)
	return func() { update(before) }
}

func refuseWrites(config *jetstream.StreamConfig) {
	config.MaxBytes, config.Discard = 1, jetstream.DiscardNew
}

func (r *rig) awaitLog(p *fleet.Process, text string) {
	r.Helper()
	testbed.Eventually(r, fmt.Sprintf("%s to log %q", p.Name, text), func() bool {
		log, err := os.ReadFile(p.LogFile())
		return err == nil && strings.Contains(string(log), text)
	})
}

// series is the value of a metric, or -1 if it is missing.
func (r *rig) series(p *fleet.Process, name string) float64 {
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (.*)$`).FindStringSubmatch(r.client(p).Send(http.MethodGet, "/metrics", "").Text)
	if line == nil {
		return -1
	}
	value, err := strconv.ParseFloat(line[1], 64)
	r.must(err)
	return value
}

func (r *rig) awaitSeries(p *fleet.Process, name string, want float64) {
	r.Helper()
	testbed.Eventually(r, fmt.Sprintf("%s of %s to be %v", name, p.Name, want), func() bool { return r.series(p, name) == want })
}

func TestAStreamRefusesWrites(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*jetstream.StreamConfig){
		"HISTORY": refuseWrites, "DEADLETTERS": refuseWrites,
		"WAKEUPS": func(config *jetstream.StreamConfig) { config.Subjects = config.Subjects[:1] },
	} {
		t.Run(name, func(t *testing.T) {
			r := newFleet(t, 1, 1)
			r.deploy(carefulPath, "onReceived", r.write("charge"), sketch.Wait("Wait", 3), sketch.Fail("Fail", "no"))
			undo := r.editStream(r.jetStream(r.nats), name, fault)
			id := r.trigger(carefulPath, "")
			r.wantOutage(r.workers[0], r.schedulers[0])
			for _, p := range []*fleet.Process{r.workers[0], r.schedulers[0]} {
				r.awaitLog(p, "stream "+name+" refuses writes")
				r.awaitSeries(p, `belay_store_up{check="stream_writes"}`, 0)
			}
			undo()
			r.must(r.workers[0].AwaitReady())
			r.must(r.schedulers[0].AwaitReady())
			r.awaitStatus(id, "error")
			r.awaitCalls("alert", 1)
			testbed.Eventually(r, "the dead letter", func() bool { return r.api.Ask(http.MethodGet, "dead-letters/"+id, "").Status == http.StatusOK })
			r.wantCalls(id, "charge", 1)
		})
	}
}

func TestWhatWaitsToBePublishedIsBounded(t *testing.T) {
	const backlog, bound = 7000, 4096
	r := newFleet(t, 1, 0, "BELAY_SLOTS=128")
	r.deploy("order", "onReceived", sketch.NoOp("Nothing"))
	js := r.jetStream(r.nats)
	var sending errgroup.Group
	sending.SetLimit(64)
	for range backlog {
		sending.Go(func() error {
			_, err := js.Publish(r.Context(), "belay.events.order", []byte(`{}`))
			return err
		})
	}
	r.must(sending.Wait())
	r.awaitSeries(r.schedulers[0], "belay_events_waiting", 0)
	undo := r.editStream(js, "HISTORY", refuseWrites)
	worker := r.program("worker")
	r.must(worker.Launch())
	r.awaitLog(worker, "refuses writes")

	// The worker has stopped taking tasks once it has no request open for them.
	testbed.Eventually(r, "the worker to stop taking tasks", func() bool {
		burst, err := js.Consumer(r.Context(), "TASKS", "default-burst")
		r.must(err)
		return burst.CachedInfo().NumWaiting == 0 && burst.CachedInfo().NumPending > 0 && r.endedOn(worker) >= bound
	})
	if ended := r.endedOn(worker); ended > bound+1000 {
		t.Errorf("%v executions wait to be published", ended)
	}
	undo()
	testbed.Eventually(r, "all to reach HISTORY", func() bool { return r.stream(js, "HISTORY").CachedInfo().State.Msgs == backlog })
}

func (r *rig) endedOn(worker *fleet.Process) float64 {
	return r.series(worker, `belay_execution_duration_seconds_count{status="success"}`)
}

func TestDeletedConsumersAreMadeAgain(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("order", "onReceived", sketch.Wait("Wait", 1.5), r.write("charge"), sketch.Fail("Fail", "no"))
	js := r.jetStream(r.nats)
	for stream, consumers := range map[string][]string{
		"TASKS": {"default-steady", "default-burst"}, "WAKEUPS": {"scheduler"}, "EVENTS": {"scheduler"}, "FAILURES": {"error-workflows", "dead-letters"},
	} {
		for _, consumer := range consumers {
			r.must(js.DeleteConsumer(r.Context(), stream, consumer))
		}
	}
	_, err := js.Publish(r.Context(), "belay.events.order", []byte(`{}`))
	r.must(err)
	r.awaitCalls("alert", 1)
	r.awaitLog(r.workers[0], "a consumer had been deleted")
	r.awaitLog(r.schedulers[0], "a consumer had been deleted")
	r.wantCalls(r.calls("alert")[0].Query("failed"), "charge", 1)

	r.must(js.DeleteStream(r.Context(), "FAILURES"))
	r.wantOutage(r.schedulers[0], r.workers[0])
	r.awaitLog(r.workers[0], "cannot be made again")
}

func TestAFailureOutlivesItsDeletedConsumers(t *testing.T) {
	r := newFleet(t, 1, 0)
	r.start(r.program("worker", "--role", "tasks"))
	r.deploy("order", "onReceived", sketch.Request("Refused", http.MethodPost, r.upstream.URL+"/reply?status=422"))
	js := r.jetStream(r.nats)
	id := r.trigger("order", "")
	testbed.Eventually(r, "the failure", func() bool { return r.stream(js, "HISTORY").CachedInfo().State.Msgs == 1 })
	r.must(js.DeleteConsumer(r.Context(), "FAILURES", "error-workflows"))
	r.must(js.DeleteConsumer(r.Context(), "FAILURES", "dead-letters"))
	r.start(r.program("worker", "--role", "errors"))
	r.wantReported(id, "http_422")
	testbed.Eventually(r, "FAILURES to be trimmed", func() bool { return r.stream(js, "FAILURES").CachedInfo().State.Msgs == 0 })
}

func TestLostWakeupsAreSentAgain(t *testing.T) {
	r := newFleet(t, 1, 1)
	js := r.jetStream(r.nats)
	r.deploy("timer", "onReceived", r.write("before"), sketch.Wait("Wait", 3), r.write("after"))
	r.deploy("long", "onReceived", sketch.Wait("Wait", 3600))
	held := r.deployHandled(sketch.Webhook("held", "onReceived"), r.write("after"))
	r.api.API(http.MethodPost, "pauses/workflow/"+held, "{}")
	ids := []string{r.trigger("held", ""), r.trigger("held", "")}
	long := r.trigger("long", "")
	for _, id := range append(ids, long) {
		r.awaitStatus(id, "waiting")
	}
	r.api.API(http.MethodDelete, "pauses/workflow/"+held+"?rate=1/h", "")
	r.awaitStatus(ids[0], "success")

	ids = append(ids, r.trigger("timer", ""))
	wakeups := r.stream(js, "WAKEUPS")
	testbed.Eventually(r, "the timer's wake-up", func() bool {
		_, err := wakeups.GetLastMsgForSubject(r.Context(), "belay.wakeups.later."+ids[2]+".1")
		return err == nil || r.status(ids[2]) == "success"
	})
	r.must(wakeups.Purge(r.Context()))
	r.awaitLog(r.schedulers[0], "waits are overdue")
	for _, id := range ids {
		r.awaitStatus(id, "success")
		r.wantCalls(id, "after", 1)
	}
	r.awaitStatus(long, "waiting")
	r.awaitSeries(r.schedulers[0], "belay_overdue_waits", 0)
}

func TestOverdueWaitsAreCountedAndDoNotFeedABacklog(t *testing.T) {
	r := newFleet(t, 1, 1)
	r.deploy("timer", "onReceived", sketch.Wait("Wait", 4), r.write("after"))
	id := r.trigger("timer", "")
	r.awaitStatus(id, "waiting")
	r.must(r.workers[0].Stop())
	r.awaitSeries(r.schedulers[0], "belay_overdue_waits", 1)
	if depth := r.series(r.schedulers[0], `belay_queue_depth{queue="default"}`); depth != 1 {
		t.Errorf("%v tasks are queued for one wait", depth)
	}
	r.start(r.workers[0])
	r.awaitStatus(id, "success")
}

func TestTheWaitingGaugeForgetsEndedExecutions(t *testing.T) {
	r := newFleet(t, 1, 1)
	js := r.jetStream(r.nats)
	r.deploy("long", "onReceived", sketch.Wait("Wait", 3600))
	r.deploy("short", "onReceived", sketch.NoOp("Nothing"))
	r.awaitStatus(r.trigger("long", ""), "waiting")
	// A crash leaves a marker that does not expire, or a task that was stored after its execution's end.
	for _, header := range []nats.Header{nil, {"Belay-Queue": {"default"}}} {
		id := r.trigger("short", "")
		r.awaitStatus(id, "success")
		_, err := js.PublishMsg(r.Context(), &nats.Msg{Subject: "belay.parked." + id, Header: header})
		r.must(err)
	}
	r.awaitSeries(r.schedulers[0], "belay_waiting_executions", 1)
}

// olderNATS stands before the real server, and changes only the version in its greetings.
func (r *rig) olderNATS(version string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.Cleanup(func() { _ = listener.Close() })
	greeting := regexp.MustCompile(`^(INFO .*?"version":")[^"]*`)
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", r.nats.Address)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			for lines := bufio.NewReader(server); ; {
				line, err := lines.ReadBytes('\n')
				if err != nil {
					return
				}
				_, _ = client.Write(greeting.ReplaceAll(line, []byte("${1}"+version)))
			}
		}()
		_, _ = io.Copy(server, client)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestAnOlderNATSIsRefused(t *testing.T) {
	r := newRig(t)
	r.addNATS()
	r.addRedis()
	through := func(version string) *fleet.Process {
		worker := r.program("worker")
		worker.Env = append(worker.Env, "BELAY_NATS_URL=nats://"+r.olderNATS(version))
		return worker
	}
	r.wantRefusal(through("2.12.0"), "needs 2.12.9 or later")
	r.start(through("2.12.10"))
}

func TestRaisingTheReplicasReachesEveryStream(t *testing.T) {
	r := newRig(t)
	servers := r.addNATSCluster()
	r.addRedis()
	r.env = append(r.env, "BELAY_NATS_REPLICAS=1")
	r.addBelay(1, 1)
	r.deploy("order", "onReceived", r.write("charge"))
	r.must(r.schedulers[0].Stop())
	r.schedulers[0].Env = append(r.schedulers[0].Env, "BELAY_NATS_REPLICAS=3")
	r.start(r.schedulers[0])

	streams, buckets := r.jetStream(servers...).ListStreams(r.Context()), 0
	for info := range streams.Info() {
		if info.Config.Replicas != 3 || info.Config.AllowDirect {
			t.Errorf("%s has %d replicas; direct reads: %v", info.Config.Name, info.Config.Replicas, info.Config.AllowDirect)
		}
		if strings.Contains(info.Config.Name, "_") {
			buckets++
		}
	}
	if r.must(streams.Err()); buckets != 4 {
		t.Errorf("there are %d buckets", buckets)
	}
	// The worker has not been restarted, and reads the workflow only now.
	r.awaitStatus(r.trigger("order", ""), "success")
}

func TestEventsComeFromAnExistingStream(t *testing.T) {
	r := newFleet(t, 1, 1)
	js := r.jetStream(r.nats)
	workflow := r.deployHandled(sketch.Webhook("orders/created", "onReceived"), r.write("charge", "&order={{ $json.body.order }}"))
	_, err := js.CreateStream(r.Context(), jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	r.must(err)
	r.editStream(js, "EVENTS", func(config *jetstream.StreamConfig) {
		config.Sources = []*jetstream.StreamSource{{
			Name: "ORDERS", SubjectTransforms: []jetstream.SubjectTransformConfig{{Source: "orders.>", Destination: "belay.events.orders.>"}},
		}}
	})
	order := func(number int) {
		testbed.Eventually(r, "NATS to take an order", func() bool {
			_, err := js.Publish(r.Context(), "orders.created", fmt.Appendf(nil, `{"order":%d}`, number), jetstream.WithMsgID(fmt.Sprint(number)))
			return err == nil
		})
		testbed.Eventually(r, "the order to be taken and trimmed", func() bool {
			state := r.stream(js, "EVENTS").CachedInfo().State
			return groupBy(r.calls("charge"), "order")[fmt.Sprint(number)] != nil && state.Msgs == 0
		})
	}
	order(1)
	r.api.Ended(workflow, 1)
	kill(r.nats, r.schedulers[0])
	r.start(r.nats, r.schedulers[0])
	order(2)
	if taken := r.stream(js, "EVENTS").CachedInfo().State.LastSeq; taken != 2 {
		t.Errorf("EVENTS took %d messages for two orders", taken)
	}
	if ended := r.api.Ended(workflow, 2); len(ended) != 2 {
		t.Errorf("two orders gave %d executions, the last %s", len(ended), item.JSON(ended[len(ended)-1]))
	}
}
