package simulation

import (
	"context"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
)

// rules is a policy file that never changes.
type rules struct{ file *policy.File }

func (r rules) InForce() policy.InForce  { return policy.InForce{File: r.file} }
func (rules) Sync(context.Context) error { return nil }

// govern puts every other world under limits. With a single slot, one that a dead worker kept would stop all work.
func (w *world) govern(seed uint64) {
	limits := []string{"concurrency: 1", "rate: 1/3s", "rate: 5/s, concurrency: 2", "breaker: {failures: 1, openFor: 4s, on: any}",
		"breaker: {failures: 2, openFor: 4s, on: any, whenOpen: wait}"}
	if seed%2 == 0 {
		return
	}
	source := "rules: [{name: api, match: {host: api}, " + limits[seed/2%uint64(len(limits))] + "}]"
	file, err := policy.Read([]byte(source))
	if err != nil {
		w.t.Fatal(err)
	}
	w.rules = rules{file}
	w.log("%s", source)
}

func (s stores) Hold(ctx context.Context, roster, member string, capacity int, lasts time.Duration) (wait time.Duration, err error) {
	err = s.write("hold", func() error {
		wait, err = s.world.store().Hold(ctx, roster, member, capacity, lasts)
		return err
	})
	return wait, err
}

func (s stores) Book(ctx context.Context, roster, member string, spacing time.Duration) (wait time.Duration, err error) {
	err = s.write("book", func() error {
		wait, err = s.world.store().Book(ctx, roster, member, spacing)
		return err
	})
	return wait, err
}

func (s stores) Drop(ctx context.Context, roster string, members ...string) error {
	return s.write("drop", func() error { return s.world.store().Drop(ctx, roster, members...) })
}

func (s stores) Members(ctx context.Context, roster string) (map[string]time.Duration, error) {
	if err := s.pause(); err != nil {
		return nil, err
	}
	return s.world.store().Members(ctx, roster)
}

func (s stores) Swap(ctx context.Context, key string, old, value []byte, keep time.Duration) ([]byte, error) {
	return s.world.store().Swap(ctx, key, old, value, keep)
}
