//go:build n8n

package delegation

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/n8n"
)

// firstRelease is the commit whose helpers and forwarders are the oldest that a user may have.
const firstRelease = "bebc3df"

func buildRelease(t *testing.T, commit string) string {
	source := t.TempDir()
	if output, err := exec.Command("sh", "-c", `git -C ../.. archive "$0" | tar -x -C "$1"`, commit, source).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return build(t, source)
}

// growingFeed has one post for each that is counted, the newest first.
func growingFeed(t *testing.T) (url string, posts, polled *atomic.Int32) {
	posts, polled = &atomic.Int32{}, &atomic.Int32{}
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<rss version="2.0"><channel><title>Feed</title>`)
		newest := posts.Load()
		for post := newest; post > 0; post-- {
			fmt.Fprintf(w, `<item><title>%d</title><pubDate>%s</pubDate></item>`, post, time.Date(2020, 1, int(post), 12, 0, 0, 0, time.UTC).Format(time.RFC1123Z))
		}
		fmt.Fprint(w, `</channel></rss>`)
		polled.Store(newest)
	}))
	t.Cleanup(feed.Close)
	return feed.URL, posts, polled
}

func TestAnUpgradeLosesAndRepeatsNoEvent(t *testing.T) {
	peer, api, began, current := newPeer(t), testbed.NewUpstream(t), time.Now(), build(t, "../..")
	feed, posts, polled := growingFeed(t)
	posts.Store(2)
	belay := peer.launch(t, buildRelease(t, firstRelease))
	trigger := sketch.New("Feed", "rssFeedReadTrigger", 1, `{"pollTimes":{"item":[{"mode":"everyMinute"}]},"feedUrl":"`+feed+`"}`)
	id := belay.Deploy(afterFirstPost(forwarding(trigger, mutation(api.URL+"/echo?name={{ $json.title }}"))))
	belay.Ended(id, 1)

	// The old forwarder takes an event that it cannot deliver.
	belay.Kill()
	posts.Store(3)
	testbed.Eventually(t, "a poll", func() bool { return polled.Load() == 3 })
	belay.Command[0] = current
	belay.start()
	posts.Store(4)
	testbed.Eventually(t, "the last posts", func() bool { return strings.Contains(namesIn(api), "3") && strings.Contains(namesIn(api), "4") })
	belay.Ended(id, 3)
	expect(t, "the posts", fmt.Sprint(slices.Sorted(strings.FieldsSeq(namesIn(api)))), "[2 3 4]")

	isForwarding := func(w n8n.Workflow) bool { return w.Active && strings.HasPrefix(w.Name, "Belay forwarder") }
	made := peer.madeSince(began)
	expect(t, "active forwarders", len(slices.DeleteFunc(slices.Clone(made), func(w n8n.Workflow) bool { return !isForwarding(w) })), 1)
	for _, w := range made {
		if len(w.Tags) != 1 || !strings.HasPrefix(w.Name, w.Tags[0].Name) {
			t.Errorf("%s has the tags %v", w.Name, w.Tags)
		}
	}
}
