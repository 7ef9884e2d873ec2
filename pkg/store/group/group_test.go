package group_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay-engine/belay/pkg/store/group"
)

func TestOnlyCallersWhoComeTogetherAreSpaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		release := make(chan struct{})
		committer := group.New(100, 0, func(calls []*group.Call[int]) {
			<-release
			sizes = append(sizes, len(calls))
		})
		committer.PaceBy(func() int { return 60 })
		committer.Post(0)
		synctest.Wait()
		committer.Post(1)
		committer.Post(2)
		close(release)
		synctest.Wait()

		for i, want := range []time.Duration{3 * time.Millisecond, 0, 0} {
			began := time.Now()
			if err := committer.Do(t.Context(), i); err != nil || time.Since(began) != want {
				t.Errorf("call %d gave %v after %v; want a wait of %v", i, err, time.Since(began), want)
			}
		}
		committer.Post(3)
		committer.Close()
		if want := []int{1, 2, 1, 1, 1, 1}; !slices.Equal(sizes, want) {
			t.Errorf("the groups held %v; want %v", sizes, want)
		}
		if err := committer.Do(t.Context(), 4); !errors.Is(err, group.ErrClosed) {
			t.Errorf("a call after Close gave %v", err)
		}
	})
}
