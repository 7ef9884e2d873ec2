package conversation

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

type rig struct {
	*testing.T
	Store
	streams *streams.Streams
	dir     string
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Error(err)
	}
}

func onNATS(t *testing.T, limits streams.ConversationLimits) *rig {
	t.Parallel()
	dir := t.TempDir()
	server, err := natsserver.NewServer(&natsserver.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	server.Start()
	t.Cleanup(func() { server.Shutdown(); server.WaitForShutdown() })
	s, err := streams.Open(t.Context(), streams.Config{Options: []nats.Option{nats.InProcessServer(server)}, Conversations: limits})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return &rig{t, Store{s, credential.NewKeyring()}, s, dir}
}

func onBoth(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("nats", func(t *testing.T) { test(onNATS(t, streams.ConversationLimits{})) })
	t.Run("memory", func(t *testing.T) { test(&rig{T: t, Store: Store{&InMemory{}, credential.NewKeyring()}}) })
}

var ada, bob = Session{WorkflowID: "shop", Key: "+4915112345678"}, Session{WorkflowID: "shop", Key: "bob"}

// add takes the text for the operation's key too.
func (r *rig) add(session Session, execution uint64, text string, length int) {
	r.check(r.Add(r.Context(), session, text, &pb.Exchange{Execution: execution, Messages: []byte(text)}, length))
}

func (r *rig) read(session Session) []string {
	exchanges, err := r.Exchanges(r.Context(), session)
	r.check(err)
	return strings.Fields(string(bytes.Join(exchanges, []byte(" "))))
}

func (r *rig) want(session Session, texts ...string) {
	r.Helper()
	if got := r.read(session); !slices.Equal(got, texts) {
		r.Errorf("%v holds %.200q, want %.200q", session, got, texts)
	}
}

func (r *rig) onDisk(data []byte) (found bool) {
	r.check(filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // it may be a folder, or gone
		found = found || bytes.Contains(content, data)
		return nil
	}))
	return found
}

func (r *rig) sealed(session Session) []byte {
	sealed, err := r.streams.Conversation(r.Context(), session.WorkflowID, r.nameOf(session))
	r.check(err)
	return sealed
}

func TestWritersAtOnceEachAddOnce(t *testing.T) {
	onBoth(t, func(r *rig) {
		var writers sync.WaitGroup
		var want []string
		for i := range 20 {
			text := fmt.Sprintf("%02d", i)
			want = append(want, text)
			for range 2 {
				writers.Go(func() { r.add(ada, 1, text, 5) })
			}
		}
		writers.Wait()
		if got := slices.Sorted(slices.Values(r.read(ada))); !slices.Equal(got, want) {
			r.Errorf("got %q", got)
		}
		r.want(bob)
		r.want(Session{WorkflowID: "another workflow", Key: ada.Key})
	})
}

func TestASessionDropsItsOldestExchanges(t *testing.T) {
	onBoth(t, func(r *rig) {
		texts := []string{"first"}
		r.add(ada, 1, "first", 5)
		r.add(bob, 1, "first", leastLength+5) // a node with a longer window shares the session
		for i := range leastLength + 10 {
			texts = append(texts, fmt.Sprint(i))
			r.add(ada, 1, fmt.Sprint(i), 5)
			r.add(bob, 1, fmt.Sprint(i), 5)
		}
		r.add(ada, 1, "first", 5) // a late repeat
		r.want(ada, last(texts, leastLength)...)
		r.want(bob, last(texts, leastLength+5)...)

		large := func(letter string) string { return strings.Repeat(letter, mostBytes*2/5) }
		for _, letter := range []string{"a", "b", "c"} {
			r.add(ada, 1, large(letter), 5)
		}
		if err := r.Add(r.Context(), ada, "huge", &pb.Exchange{Messages: make([]byte, mostBytes)}, 5); err == nil || !strings.Contains(err.Error(), "limit") {
			r.Errorf("an exchange that cannot fit gave %v", err)
		}
		r.want(ada, large("b"), large("c"))
	})
}

func TestAnIdleSessionEnds(t *testing.T) {
	r := onNATS(t, streams.ConversationLimits{Idle: 3 * time.Second})
	r.add(ada, 1, "idle", 5)
	r.add(bob, 1, "busy", 5)
	for i, deadline := 0, time.Now().Add(time.Minute); len(r.read(ada)) > 0 && time.Now().Before(deadline); i++ {
		r.add(bob, 1, fmt.Sprint(i), mostLength)
		streams.Pause(t.Context(), 100*time.Millisecond)
	}
	r.want(ada)
	r.add(bob, 1, "last", 5)
	if got := r.read(bob); got[0] != "busy" {
		t.Errorf("a session in use has lost its start: %q", got)
	}
}

func TestTheSessionsIdleLongestMakeRoom(t *testing.T) {
	r := onNATS(t, streams.ConversationLimits{Bytes: 35 << 10})
	text := strings.Repeat("x", 10<<10)
	session := func(i int) Session { return Session{WorkflowID: "shop", Key: fmt.Sprint(i)} }
	for i := range 6 {
		r.add(session(i), 1, text, 5)
	}
	r.add(session(0), 1, "again", 5)
	r.check(r.streams.Tidy(t.Context()))
	for i, want := range [][]string{{text, "again"}, nil, nil, nil, {text}, {text}} {
		r.want(session(i), want...)
	}
}

func TestAWorkflowsSessionsGoTogether(t *testing.T) {
	r := onNATS(t, streams.ConversationLimits{})
	other := Session{WorkflowID: "shop.>", Key: ada.Key}
	r.add(ada, 1, "a", 5)
	r.add(other, 2, "b", 5)
	r.check(r.streams.DropConversations(t.Context(), "shop"))
	r.want(ada)
	r.want(other, "b")
}

func TestErasedExchangesLeaveTheFiles(t *testing.T) {
	r := onNATS(t, streams.ConversationLimits{Idle: time.Hour})
	r.add(bob, 1, "neighbour", 5)
	r.add(ada, 2, "a-private-matter", 5)
	earlier := r.sealed(ada)
	r.add(ada, 3, "later", 5)
	latest := r.sealed(ada)
	if !r.onDisk(earlier) || !r.onDisk(latest) || r.onDisk([]byte("a-private-matter")) || r.onDisk([]byte(ada.Key)) {
		t.Fatal("the files must hold both sealed values, and nothing in the clear")
	}
	sweep := r.streams.Sweep()
	r.check(Erase(t.Context(), r.streams, r.Keyring, []*pb.Summary{{Id: 2, WorkflowId: "shop"}}, sweep))
	if pending, err := sweep.Pending(t.Context()); len(pending) > 0 || err != nil {
		t.Fatalf("pending %v, %v", pending, err)
	}
	if r.onDisk(earlier) || r.onDisk(latest) {
		t.Error("a value that held the exchange is still in a file")
	}
	r.add(ada, 4, "a-private-matter", 5) // a repeat does not bring it back
	r.want(ada, "later")
	r.want(bob, "neighbour")
}
