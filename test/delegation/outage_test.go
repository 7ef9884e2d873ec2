//go:build n8n && n8nkill

package delegation

import (
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

func shell(t *testing.T, variable string) {
	t.Helper()
	if err := exec.Command("sh", "-c", os.Getenv(variable)).Run(); err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
}

// N8N_KILL and N8N_START are commands that kill the n8n under test and start it again in the background.
func TestKillingN8n(t *testing.T) {
	peer := newPeer(t)
	belay, post := peer.serve(t), newPostOffice(t, peer)
	asking := belay.Deploy(sketch.Series(sketch.Webhook("ask", "onReceived"), post.ask(`{}`)).JSON())
	belay.Send(http.MethodPost, "/webhook/ask", rows)
	link := post.link()
	awaitPark(belay.Client, asking)

	feed := testbed.NewUpstream(t)
	reading := belay.Deploy(sketch.Series(sketch.Webhook("read", "onReceived"), sketch.New("Node", "rssFeedRead", 1.2, `{"url":"`+feed.URL+`/slow/60000"}`)).JSON())
	belay.Send(http.MethodPost, "/webhook/read", rows)
	testbed.Eventually(t, "the read", func() bool { return len(feed.Calls()) > 0 })
	run := interrupt(t, belay.Client, func() { shell(t, "N8N_KILL") })
	testbed.Eventually(t, "n8n to be gone", func() bool {
		_, err := belay.Try(http.MethodGet, peer.URL+"/healthz", "")
		return err != nil
	})

	// What arrives meanwhile waits, through n8n's whole start, and has no try to spend.
	belay.Send(http.MethodPost, run.path, `{"rows":[{"name":"dee"}]}`)
	shell(t, "N8N_START")
	ended := belay.Ended(run.id, 2)
	expect(t, "the call that waited", ended[1].Text("status")+" "+item.JSON(ended[1].Get("attempts")), "success []")
	expect(t, "the read's doubts", belay.Ended(reading, 1)[0].Text("inDoubt"), "0")

	// n8n has lost how far it got, so an operator looks at the service and tells Belay.
	expect(t, "the call that was cut", ended[0].Text("code")+" "+ended[0].Text("inDoubt"), "outcome_unknown 3")
	letter, doubts := awaitLetter(belay.Client, ended[0]), item.AsArray(ended[0].Get("doubts"))
	belay.API(http.MethodPost, letter+"/settle", `{"keys":[`+item.JSON(item.At(doubts[2], "key"))+`],"done":false}`)
	belay.API(http.MethodPost, letter+"/settle", `{"remaining":true,"done":true}`)
	expect(t, "the replay", replay(belay.Client, letter), "success")
	run.expectSent("ann", "bob", "dee", "cy")

	click(t, link)
	expectApproved(t, belay.Ended(asking, 1)[0])
}
