package ledger_test

import (
	"fmt"
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/ledger"
)

func copies(s subject) {
	const keys, ended, stopped = 600, 1, 2
	ctx := s.Context()
	s.create()
	s.want(s.RequestStop(ctx, id, "of an open execution"), nil)
	s.commit(ledger.Write{ID: ended, Lease: long, Creation: &ledger.Creation{Epoch: s.Epoch(ended), NotAfter: time.Now().Add(long)}}, nil)
	s.commit(ledger.Write{ID: ended, Forget: long, Head: []byte("head")}, nil)
	s.want(s.RequestStop(ctx, stopped, "early"), nil)
	_, err := s.Swap(ctx, "order:7", nil, []byte("done"), long)
	s.want(err, nil)
	for key := range keys {
		_, err := s.Reserve(ctx, strconv.Itoa(key), []byte("call"), long)
		s.want(err, nil)
	}

	found := map[string]bool{}
	s.want(s.Ledger.(ledger.Copier).EachRemembered(ctx, func(r *pb.Receipt) error {
		found[fmt.Sprintf("%s %d %s %s", r.Kind, r.Id, r.Key, r.Value)] = time.Until(time.Unix(0, r.Expires)) > long/2
		return nil
	}), nil)
	same(s, "how much is remembered", len(found), keys+3)
	for _, want := range []string{"KIND_TOMBSTONE 1  head", "KIND_STOP 2  early", "KIND_SWAP 0 order:7 done", "KIND_RESERVATION 0 599 call"} {
		same(s, want, found[want], true)
	}
}
