package limits

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/server"
)

func TestAJournalOfManyPiecesComesBackWhole(t *testing.T) {
	t.Parallel()
	file := make([]byte, 7*mib)
	_, _ = rand.Read(file)
	// With the smaller budget, the worker cannot keep the parked execution and must read all of it.
	for _, budget := range []int{8 * mib, 1024 * mib} {
		s := testbed.Serve(t, func(o *server.Options) { o.WorkerMemory, o.HandBackEachNode = budget, true })
		s.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), sketch.NoOp("Pass"), sketch.NoOp("Again"),
			sketch.New("Hash", "crypto", 1, `{"action":"hash","type":"SHA256","binaryData":true,"dataPropertyName":"sum"}`),
			sketch.Code("Show", "return [{sum: $json.sum}];")).JSON())
		reply := insist(s.Client, "in", string(file), "Content-Type", "application/pdf")
		if want := fmt.Sprintf(`{"sum":"%x"}`, sha256.Sum256(file)); reply.Status != http.StatusOK || reply.Text != want {
			t.Errorf("with a budget of %d MiB: %d %.200s", budget/mib, reply.Status, reply.Text)
		}
	}
}
