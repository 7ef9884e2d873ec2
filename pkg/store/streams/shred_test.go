package streams

import (
	"testing"

	"github.com/belay-engine/belay/pkg/pb"
)

func TestShreddingWaitsForNoBatchOfRecords(t *testing.T) {
	s := open(t)
	summary := &pb.Summary{Id: 1, Status: pb.Status_STATUS_SUCCESS}
	check(t, s.Archive(t.Context(), &pb.Record{Summary: summary}))
	s.history.publisher.Close()
	check(t, s.ShredArchived(t.Context(), summary))
	if !must(s.Archived(t.Context(), 1, false)).Closed {
		t.Error("no marker has taken the record's place")
	}
}
