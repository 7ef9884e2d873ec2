package streams

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/store/group"
)

// Format is the version of all that this release stores and sends.
const Format = 4

const formatKey = "format"

// The subjects. An execution's id follows, or for a queue the size of the bundle.
// On TASKS, the queue's name and its lane come before that size.
const (
	tasksSubject      = "belay.tasks."
	wakeNowSubject    = "belay.wakeups.now"
	wakeLaterSubject  = "belay.wakeups.later."
	parkedSubject     = "belay.parked."
	historySubject    = "belay.history."
	deadLetterSubject = "belay.deadletters."
	// An alert starts an error workflow; a quiet report only changes a dead letter.
	alertSubject = "belay.failures.alert"
	quietSubject = "belay.failures.quiet"
	stopSubject  = "belay.stop"
)

// AckWait is how long a message stays with a worker that says nothing.
const AckWait = 8 * time.Second

// backgroundSpacing spaces out the writes that no caller waits for, so that they go in large batches.
const backgroundSpacing = 150 * time.Millisecond

func (s *Streams) provision(ctx context.Context) (err error) {
	storage := jetstream.FileStorage
	if s.config.InMemory {
		storage = jetstream.MemoryStorage
	}
	if s.config.Restoring {
		if err := s.refuseExisting(ctx); err != nil {
			return err
		}
	}
	if s.State, err = s.bucket(ctx, "STATE", storage); err != nil {
		return err
	}
	if err := s.checkFormat(ctx); err != nil {
		return err
	}
	s.State = watchedBucket{s.State, &s.stateWrites}
	if s.Catalog, err = s.bucket(ctx, "CATALOG", storage); err != nil {
		return err
	}
	if s.Versions, err = s.objects(ctx, s.js, "VERSIONS", storage); err != nil {
		return err
	}
	if s.payloads, err = s.objects(ctx, s.transfers.js, "PAYLOADS", storage); err != nil {
		return err
	}
	history := s.config.History
	for _, want := range []struct {
		into   **stream
		linger time.Duration
		config jetstream.StreamConfig
	}{
		{&s.lines, 0, jetstream.StreamConfig{Name: LinesStream, Subjects: []string{linesSubject + ">"}, MaxMsgsPerSubject: 1, AllowMsgTTL: true}},
		{&s.tasks, 0, jetstream.StreamConfig{Name: "TASKS", Subjects: []string{tasksSubject + ">"}, Retention: jetstream.WorkQueuePolicy}},
		{&s.wakeups, 0, jetstream.StreamConfig{
			Name: "WAKEUPS", Subjects: []string{wakeNowSubject + ".*", wakeLaterSubject + ">"}, Retention: jetstream.WorkQueuePolicy,
			AllowMsgSchedules: true, AllowRollup: true,
		}},
		{&s.parked, 0, jetstream.StreamConfig{Name: ParkedStream, Subjects: []string{parkedSubject + "*"}, MaxMsgsPerSubject: 1, AllowMsgTTL: true}},
		{&s.history, backgroundSpacing, jetstream.StreamConfig{
			Name: HistoryStream, Subjects: []string{historySubject + "*"}, MaxMsgsPerSubject: 1, MaxAge: history.Age, MaxMsgs: history.Count,
		}},
		{&s.failures, 0, jetstream.StreamConfig{Name: "FAILURES", Subjects: []string{alertSubject + ".*", quietSubject + ".*"}, Retention: jetstream.InterestPolicy}},
		{&s.deadLetters, backgroundSpacing, jetstream.StreamConfig{
			Name: DeadLettersStream, Subjects: []string{deadLetterSubject + "*"}, MaxMsgsPerSubject: 1, AllowMsgTTL: true,
		}},
		{&s.erasures, 0, jetstream.StreamConfig{Name: "ERASURES", Subjects: []string{erasuresSubject + "*"}}},
		{&s.receipts, 0, jetstream.StreamConfig{Name: "RECEIPTS", Subjects: []string{receiptsSubject + ">"}}},
		{&s.conversations, 0, jetstream.StreamConfig{
			Name: ConversationsStream, Subjects: []string{conversationsSubject + "*.*"}, MaxMsgsPerSubject: 1, AllowMsgTTL: true,
		}},
	} {
		want.config.Storage, want.config.Replicas, want.config.AllowAtomicPublish = storage, s.config.Replicas, true
		want.config.AllowDirect = s.readsDirectly()
		if *want.into, err = s.stream(ctx, want.config, want.linger); err != nil {
			return fmt.Errorf("setting up stream %s: %w", want.config.Name, err)
		}
	}
	// FAILURES keeps a report only for the consumers that exist when it is published.
	_, alertsErr := s.Alerts(ctx)
	_, reportsErr := s.FailureReports(ctx)
	_, keeperErr := s.consumer(ctx, s.failures.name, keeperConsumer, "")
	return errors.Join(alertsErr, reportsErr, keeperErr)
}

// readsDirectly is true only of a lone server. A replica may lag, and a process that
// reads directly could not read at all once another had given the stream replicas.
func (s *Streams) readsDirectly() bool {
	return s.config.Replicas == 1 && s.conn.ConnectedClusterName() == ""
}

// replicate gives a stream that exists the replicas that this process asks for. Any process
// may raise their number, since it must not open the stream for direct reads that are about to end.
func (s *Streams) replicate(ctx context.Context, name string) error {
	handle, err := s.js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	config := handle.CachedInfo().Config
	replicas := s.config.Replicas
	if !s.config.Owner {
		replicas = max(replicas, config.Replicas)
	}
	direct := config.AllowDirect && s.readsDirectly()
	if config.Replicas == replicas && config.AllowDirect == direct {
		return nil
	}
	config.Replicas, config.AllowDirect = replicas, direct
	if _, err := s.js.UpdateStream(ctx, config); err != nil {
		return fmt.Errorf("giving stream %s %d replicas (BELAY_NATS_REPLICAS): %w", name, replicas, err)
	}
	return nil
}

func (s *Streams) stream(ctx context.Context, config jetstream.StreamConfig, linger time.Duration) (*stream, error) {
	if err := s.replicate(ctx, config.Name); err != nil {
		return nil, err
	}
	handle, err := s.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		handle, err = s.js.CreateStream(ctx, config)
	} else if err == nil && s.config.Owner {
		handle, err = s.js.UpdateStream(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	st := &stream{Streams: s, name: config.Name, handle: handle}
	if s.config.InMemory {
		linger = 0
	}
	st.publisher, st.bundler = group.New(maxBatch, linger, st.flush), group.New(maxBatch, 0, st.flushBundles)
	return st, nil
}

func (s *Streams) bucket(ctx context.Context, name string, storage jetstream.StorageType) (jetstream.KeyValue, error) {
	if err := s.replicate(ctx, "KV_"+name); err != nil {
		return nil, err
	}
	bucket, err := s.js.KeyValue(ctx, name)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return bucket, err
	}
	err = s.createBucket(ctx, jetstream.StreamConfig{
		Name: "KV_" + name, Subjects: []string{"$KV." + name + ".>"}, Storage: storage, MaxMsgsPerSubject: 1, DenyDelete: true,
	})
	if err != nil {
		return nil, err
	}
	return s.js.KeyValue(ctx, name)
}

func (s *Streams) objects(ctx context.Context, js jetstream.JetStream, name string, storage jetstream.StorageType) (jetstream.ObjectStore, error) {
	if err := s.replicate(ctx, "OBJ_"+name); err != nil {
		return nil, err
	}
	store, err := js.ObjectStore(ctx, name)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return store, err
	}
	err = s.createBucket(ctx, jetstream.StreamConfig{
		Name: "OBJ_" + name, Subjects: []string{"$O." + name + ".C.>", "$O." + name + ".M.>"}, Storage: storage,
	})
	if err != nil {
		return nil, err
	}
	return js.ObjectStore(ctx, name)
}

// createBucket makes the stream behind a bucket. The client's own constructors
// let any replica answer a read, and one that lags denies what was just written.
func (s *Streams) createBucket(ctx context.Context, config jetstream.StreamConfig) error {
	config.Replicas, config.AllowDirect = s.config.Replicas, s.readsDirectly()
	config.Discard, config.AllowRollup = jetstream.DiscardNew, true
	_, err := s.js.CreateStream(ctx, config)
	return err
}

// checkFormat runs before anything else is touched. It raises an older format, so that
// a release which would misread what this one writes no longer starts.
func (s *Streams) checkFormat(ctx context.Context) error {
	if s.config.Restoring {
		_, err := s.State.Create(ctx, formatKey, []byte(restoringFormat))
		return err
	}
	_, err := ChangeKey(ctx, s.State, formatKey, func(stored []byte) ([]byte, error) {
		present := []byte(strconv.Itoa(Format))
		if stored == nil {
			return present, nil
		}
		return present, CheckFormat(string(stored))
	})
	return err
}

// CheckFormat refuses a stored format version that this release does not know.
func CheckFormat(stored string) error {
	if stored == restoringFormat {
		return errRestoring
	}
	if version, err := strconv.Atoi(stored); err != nil || version > Format {
		return fmt.Errorf("the data is in format %s, %w; this release reads formats up to %d", stored, journal.ErrNewerFormat, Format)
	}
	return nil
}
