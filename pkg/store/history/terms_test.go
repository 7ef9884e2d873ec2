package history

import (
	"slices"
	"strconv"
	"testing"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/streams"
)

// searchCost returns the allocations of a search for the oldest of so many orders. Each row that is read costs some.
func searchCost(t *testing.T, orders uint64) float64 {
	x, err := openIndex(t.TempDir(), nil, false)
	if err != nil {
		t.Fatal(err)
	}
	defer x.close()
	for id := uint64(1); id <= orders; id++ {
		summary := &pb.Summary{Id: id, Started: int64(id), Status: pb.Status_STATUS_SUCCESS, Labels: map[string]string{"order": strconv.FormatUint(id, 10)}}
		x.pending = append(x.pending, streams.Stored{Record: &pb.Record{Summary: summary}, Revision: id})
	}
	if err := x.flush(); err != nil {
		t.Fatal(err)
	}
	return testing.AllocsPerRun(5, func() {
		var found []uint64
		err := x.walk(t.Context(), Filter{Label: journal.Label{Name: "order", Value: "1"}}, 0, func(summary *pb.Summary) bool {
			found = append(found, summary.Id)
			return true
		})
		if err != nil || !slices.Equal(found, []uint64{1}) {
			t.Fatalf("found %v: %v", found, err)
		}
	})
}

func TestASearchByLabelCostsTheSameInALongHistory(t *testing.T) {
	if short, long := searchCost(t, 100), searchCost(t, 20_000); long > 2*short {
		t.Errorf("a search allocates %.0f times among 100, and %.0f among 20,000", short, long)
	}
}
