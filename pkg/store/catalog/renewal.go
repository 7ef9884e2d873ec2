package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

const (
	beatEvery = 2 * time.Second
	lookEvery = 50 * time.Millisecond
	// looksUntilLost is how often in a row a lease must be seen without a beat before it is taken over.
	// Looks are counted, and not time, so that an outage of NATS does not make a live holder seem lost.
	looksUntilLost = int(10 * time.Second / lookEvery)
	// leasePatience bounds the wait for a lease, and storePatience the tries to store a result.
	leasePatience = time.Minute
	storePatience = time.Hour
)

var (
	errLeaseHeld = errors.New("another worker is still renewing the credential")
	errLeaseLost = errors.New("the lease on the credential was taken over")
)

// credentialLease is one caller's turn at a credential.
type credentialLease struct {
	catalog    *Catalog
	id, holder string
}

// ChangeCredential implements runner.Catalog. It calls edit once, with the latest fields, while no other
// caller in the fleet does. A refresh token may be good for one use, so it goes on when ctx ends.
func (c *Catalog) ChangeCredential(ctx context.Context, ref workflow.CredentialRef, credentialType string, edit func(*item.Object) (*item.Object, error)) error {
	found, err := c.find(ref, credentialType)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	lease := credentialLease{c, found.Id, rand.Text()}
	before, err := lease.take(ctx)
	if err != nil {
		return err
	}
	beating, stop := context.WithCancel(ctx)
	var beats sync.WaitGroup
	beats.Go(func() { lease.keep(beating) })
	defer beats.Wait()
	defer stop()

	after, err := edit(before.Clone())
	if err != nil {
		after = before
	}
	return cmp.Or(err, lease.finish(ctx, before, after))
}

// write tries until NATS answers.
func (l credentialLease) write(ctx context.Context, edit func(*pb.Credential) error) error {
	return streams.Persist(ctx, "storing a credential", func() error {
		_, err := l.catalog.editCredential(ctx, l.id, edit)
		return err
	})
}

// take waits for the lease, and returns the credential's fields.
func (l credentialLease) take(ctx context.Context) (data *item.Object, err error) {
	ctx, cancel := context.WithTimeout(ctx, leasePatience)
	defer cancel()
	var seen *pb.CredentialLease
	looks := 0
	for {
		err = l.write(ctx, func(stored *pb.Credential) (err error) {
			if !proto.Equal(stored.Lease, seen) {
				seen, looks = proto.CloneOf(stored.Lease), 0
			}
			if looks++; seen != nil && seen.Holder != l.holder && looks < looksUntilLost {
				return errLeaseHeld
			}
			stored.Lease = &pb.CredentialLease{Holder: l.holder}
			data, err = l.catalog.OpenCredential(stored)
			return err
		})
		if !errors.Is(err, errLeaseHeld) || !streams.Pause(ctx, lookEvery) {
			return data, err
		}
	}
}

// keep beats until ctx ends or the lease is gone.
func (l credentialLease) keep(ctx context.Context) {
	for err := error(nil); err == nil && streams.Pause(ctx, beatEvery); {
		err = l.write(ctx, func(stored *pb.Credential) error {
			if stored.Lease.GetHolder() != l.holder {
				return errLeaseLost
			}
			stored.Lease.Beat++
			return nil
		})
	}
}

// finish gives the lease up, and stores each changed field that nobody else has
// changed meanwhile. It does so even if the lease was lost: these may be the only tokens that work.
func (l credentialLease) finish(ctx context.Context, before, after *item.Object) error {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	return l.write(ctx, func(stored *pb.Credential) error {
		if stored.Lease.GetHolder() == l.holder {
			stored.Lease = nil
		}
		data, err := l.catalog.OpenCredential(stored)
		if err != nil {
			return err
		}
		for name, value := range after.All() {
			if old := before.Get(name); !item.Equal(value, old) && item.Equal(data.Get(name), old) {
				noteSpent(stored, before, after)
				stored.SealedData = l.catalog.sealFields(data.Set(name, value))
			}
		}
		return nil
	})
}
