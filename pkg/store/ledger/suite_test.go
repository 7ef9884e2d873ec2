package ledger_test

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/pkg/store/ledger"
	"github.com/belay-engine/belay/pkg/store/ledger/localledger"
	"github.com/belay-engine/belay/pkg/store/ledger/redisledger"
)

// subject is an empty ledger of one test's own.
type subject struct {
	*testing.T
	ledger.Ledger
}

func TestContract(t *testing.T) {
	t.Parallel()
	redis := startRedis(t)
	for kind, open := range map[string]func(*testing.T) (ledger.Ledger, error){
		"memory": func(*testing.T) (ledger.Ledger, error) { return localledger.InMemory(), nil },
		"file": func(t *testing.T) (ledger.Ledger, error) {
			return localledger.Open(filepath.Join(t.TempDir(), "ledger"))
		},
		"redis": func(*testing.T) (ledger.Ledger, error) {
			return redisledger.Open("redis://"+redis.Address, rand.Text(), nil)
		},
	} {
		for name, clause := range contract() {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				l, err := open(t)
				clause(use(t, l, err))
			})
		}
	}
}

func TestAnUnsafeRedisIsRefused(t *testing.T) {
	t.Parallel()
	for setting, remedy := range map[string]string{
		"appendonly no":                 "appendonly yes",
		"maxmemory-policy allkeys-lru":  "maxmemory-policy noeviction",
		"maxmemory-policy volatile-ttl": "maxmemory-policy noeviction",
	} {
		l, err := redisledger.Open("redis://"+startRedis(t, setting).Address, "test", nil)
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		if err := firstAnswer(t, l); !errors.Is(err, redisledger.ErrUnsafe) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("with %q got %v, want a refusal that names %q", setting, err, remedy)
		}
	}
}

func TestRedisKeepsItsEpochOnlyWithItsData(t *testing.T) {
	t.Parallel()
	redis := startRedis(t)
	l, err := redisledger.Open("redis://"+redis.Address, "test", nil)
	s := use(t, l, err)
	s.create()
	s.commit(ledger.Write{Part: []byte("a"), Lease: long}, nil)
	epoch := s.Epoch(id)
	restart := func(arguments ...string) {
		redis.Kill()
		redis.Command = append(redis.Command, arguments...)
		s.want(redis.Start(), nil)
		s.eventually("Redis to be back", func() bool { return s.Check(t.Context()) == nil })
	}

	restart()
	s.commit(ledger.Write{Part: []byte("b"), Known: 1}, nil)
	s.holds("ab", 2)
	same(s, "the epoch", s.Epoch(id), epoch)

	restart("--dir", t.TempDir())
	if s.Epoch(id) == epoch {
		t.Error("an empty Redis has the old epoch")
	}
	s.commit(ledger.Write{Creation: &ledger.Creation{Epoch: epoch, NotAfter: time.Now().Add(long)}}, ledger.ErrFenced)
}

func TestARestartedRedisIsClosedUntilItIsChecked(t *testing.T) {
	t.Parallel()
	redis := startRedis(t)
	l, err := redisledger.Open("redis://"+redis.Address, "test", nil)
	s := use(t, l, err)
	l.Supervised = true
	s.create()
	restartAndRecover := func(reconcile func(*redisledger.Suspect) error) {
		redis.Kill()
		s.want(redis.Start(), nil)
		s.eventually("Redis to be back", func() bool { return errors.Is(s.Check(t.Context()), redisledger.ErrRecovering) })
		s.commit(ledger.Write{Lease: long}, redisledger.ErrRecovering)
		s.want(l.Recover(t.Context(), func(_ context.Context, suspect *redisledger.Suspect) (redisledger.Findings, error) {
			same(s, "lossy or empty", suspect.Lossy || suspect.Empty, false)
			s.want(l.Recover(t.Context(), nil), redisledger.ErrRecovering)
			return redisledger.Findings{}, reconcile(suspect)
		}), nil)
		s.want(s.Check(t.Context()), nil)
	}
	doubt := func(suspect *redisledger.Suspect) error { return suspect.MarkDoubtful(t.Context(), id, 7) }
	isLost := func(claim ledger.Claim) bool {
		entry := s.acquire(claim, nil)
		s.commit(ledger.Write{Token: claim.Token}, nil)
		return entry.Lost
	}

	restartAndRecover(doubt)
	s.commit(ledger.Write{}, nil)
	same(s, "lost after its holder has written", isLost(ledger.Claim{Token: rival}), false)

	restartAndRecover(doubt)
	same(s, "lost to the untouched message", isLost(ledger.Claim{Token: owner, Untouched: 7}), false)

	restartAndRecover(doubt)
	same(s, "lost to another message", isLost(ledger.Claim{Token: rival, Untouched: 8}), true)
	same(s, "lost after that", isLost(ledger.Claim{Token: owner, Untouched: 7}), true)
}

func TestAFullRedisRefusesOnlyWhatCanWait(t *testing.T) {
	t.Parallel()
	l, err := redisledger.Open("redis://"+startRedis(t, "maxmemory 8mb").Address, "test", nil)
	s := use(t, l, err)
	same(s, "room", l.Room(), ledger.Ample)
	s.create()
	s.commit(ledger.Write{Part: make([]byte, 12<<20), Lease: long}, nil)
	s.want(s.Check(t.Context()), nil)
	same(s, "room", l.Room(), ledger.Jammed)

	s.commit(ledger.Write{ID: 1, Part: []byte("a"), Creation: &ledger.Creation{Epoch: s.Epoch(1), NotAfter: time.Now().Add(long)}, CanWait: true}, ledger.ErrFull)
	s.want(s.RequestStop(t.Context(), id, "stop"), nil)
	s.commit(ledger.Write{Part: []byte("end"), Known: 1, Lease: long}, nil)
	s.commit(ledger.Write{Forget: long}, nil)
	s.eventually("room", func() bool { return s.Check(t.Context()) == nil && l.Room() == ledger.Ample })
}

func TestTheFileIsLockedAndKeepsItsData(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "ledger")
	l, err := localledger.Open(path)
	s := use(t, l, err)
	s.create()
	s.commit(ledger.Write{Part: []byte("a")}, nil)
	_, err = localledger.Open(path)
	s.want(err, localledger.ErrLocked)
	s.want(s.Close(), nil)

	l, err = localledger.Open(path)
	reopened := use(t, l, err)
	reopened.holds("a", 1)
	same(s, "the epoch", reopened.Epoch(id), s.Epoch(id))
}

func startRedis(t *testing.T, config ...string) *fleet.Process {
	t.Helper()
	redis, err := fleet.ForTest(t).Redis("redis", config...)
	if err == nil {
		err = redis.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return redis
}

// firstAnswer is the result of Check once the store has loaded its data.
func firstAnswer(t *testing.T, l ledger.Ledger) (err error) {
	subject{t, l}.eventually("the store to load", func() bool {
		err = l.Check(t.Context())
		return !redisledger.IsStarting(err)
	})
	return err
}

func use(t *testing.T, l ledger.Ledger, err error) subject {
	t.Helper()
	s := subject{t, l}
	s.want(err, nil)
	t.Cleanup(func() { _ = l.Close() })
	s.want(firstAnswer(t, l), nil)
	return s
}

func same[T comparable](s subject, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Errorf("%s: got %.80v, want %.80v", what, got, want)
	}
}

func (s subject) want(got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Fatalf("got the error %v, want %v", got, want)
	}
}

func (s subject) eventually(what string, happened func() bool) {
	s.Helper()
	for began := time.Now(); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}
