// Package conversation keeps the sessions of Simple Memory.
//
// A session is one sealed value that is replaced whole, and only if no one else has replaced it meanwhile.
// It holds the keys of the operations that added to it, so an operation that is repeated adds nothing.
package conversation

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// The bounds of one session.
const (
	leastLength, mostLength = 50, 1000
	mostBytes               = 512 << 10
	// sealRoom is more than sealing adds.
	sealRoom = 64
)

// Sessions is where the sealed values lie. It is *streams.Streams, or InMemory.
type Sessions interface {
	Conversation(ctx context.Context, workflowID, name string) ([]byte, error)
	ChangeConversation(ctx context.Context, workflowID, name string, change func(old []byte) ([]byte, error)) error
	ConversationRoom() int
}

// Store reads and adds to sessions. It waits out a store that is down, so that an outage never fails a node.
type Store struct {
	Sessions Sessions
	Keyring  *credential.Keyring
}

// Session names one. Its key may be personal, such as a telephone number, so it is never stored.
type Session struct {
	WorkflowID, Key string
	// Place, if set, stands for the agent's item that uses the session. A replay that does
	// that item anew is not shown the exchange that it gave before, and replaces it.
	Place string
}

func (s Session) isOwn(exchange *pb.Exchange) bool {
	return s.Place != "" && exchange.Place == hashOf(s.Place)
}

func hashOf(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

func (s Store) nameOf(session Session) string {
	return s.Keyring.Sign("conversation\x00" + session.WorkflowID + "\x00" + session.Key)
}

// Exchanges returns the messages of each exchange, oldest first.
func (s Store) Exchanges(ctx context.Context, session Session) (exchanges [][]byte, err error) {
	var sealed []byte
	err = streams.Persist(ctx, "reading a conversation", func() (err error) {
		sealed, err = s.Sessions.Conversation(ctx, session.WorkflowID, s.nameOf(session))
		return err
	})
	if err != nil {
		return nil, err
	}
	stored, err := open(s.Keyring, sealed)
	for _, exchange := range stored.Exchanges {
		if !session.isOwn(exchange) {
			exchanges = append(exchanges, exchange.Messages)
		}
	}
	return exchanges, err
}

// Add appends an exchange, unless one was added under the same key. Length is how many the caller may ask for again.
func (s Store) Add(ctx context.Context, session Session, key string, exchange *pb.Exchange, length int) error {
	hash := hashOf(key)
	exchange = &pb.Exchange{Execution: exchange.Execution, Messages: exchange.Messages, Place: hashOf(session.Place)}
	add := func(sealed []byte) ([]byte, error) {
		stored, err := open(s.Keyring, sealed)
		if err != nil || slices.Contains(stored.Keys, hash) {
			return nil, err
		}
		stored.Length = max(stored.Length, leastLength, uint32(min(length, mostLength)))
		stored.Keys = last(append(stored.Keys, hash), mostLength)
		stored.Exchanges = last(append(slices.DeleteFunc(stored.Exchanges, session.isOwn), exchange), int(stored.Length))
		for room := min(mostBytes, s.Sessions.ConversationRoom()) - sealRoom; proto.Size(stored) > room; stored.Exchanges = stored.Exchanges[1:] {
			if len(stored.Exchanges) == 1 {
				return nil, fmt.Errorf("the exchange is larger than the limit of %d bytes for a session of Simple Memory", room)
			}
		}
		return s.Keyring.SealMessage(stored), nil
	}
	return streams.Persist(ctx, "adding to a conversation", func() error {
		return s.Sessions.ChangeConversation(ctx, session.WorkflowID, s.nameOf(session), add)
	})
}

func last[T any](all []T, count int) []T { return all[max(len(all)-count, 0):] }

func open(keyring *credential.Keyring, sealed []byte) (*pb.Conversation, error) {
	stored := &pb.Conversation{}
	if sealed == nil {
		return stored, nil
	}
	return stored, keyring.OpenMessage(sealed, stored)
}

// Erase removes the exchanges that some executions added, and has a sweep take their bytes out of the files.
// A session stays even if it is then empty, so an erasure that is done again sweeps again.
func Erase(ctx context.Context, from *streams.Streams, keyring *credential.Keyring, executions []*pb.Summary, sweep *streams.Sweep) error {
	erased, workflows := map[uint64]bool{}, map[string]bool{}
	for _, execution := range executions {
		erased[execution.Id], workflows[execution.WorkflowId] = true, true
	}
	remove := func(sealed []byte) ([]byte, error) {
		stored, err := open(keyring, sealed)
		before := len(stored.Exchanges)
		stored.Exchanges = slices.DeleteFunc(stored.Exchanges, func(exchange *pb.Exchange) bool { return erased[exchange.Execution] })
		if err != nil || len(stored.Exchanges) == before {
			return nil, err
		}
		return keyring.SealMessage(stored), nil
	}
	// Even a session with none of them may have had them in an earlier value.
	needsSweep := false
	for workflowID := range workflows {
		hasSessions, err := from.ChangeConversations(ctx, workflowID, remove)
		if err != nil {
			return err
		}
		needsSweep = needsSweep || hasSessions
	}
	if !needsSweep {
		return nil
	}
	return sweep.BeginConversations(ctx)
}
