//go:build n8n

package delegation

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
)

// lastOutput returns the JSON of the items that a node's last run gave.
func lastOutput(execution *item.Object, name string) (items item.Array) {
	for _, run := range item.AsArray(item.At(execution, "data", "resultData", "runData", name)) {
		items = nil
		for _, output := range item.AsArray(item.At(run, "data", "main")) {
			for _, it := range item.AsArray(output) {
				items = append(items, item.At(it, "json"))
			}
		}
	}
	return items
}

func TestAnEditedPollingTriggerRunsEachEventOnce(t *testing.T) {
	belay := newPeer(t).serve(t)
	var posts atomic.Int32
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<rss version="2.0"><channel><title>Feed</title>`)
		for post := posts.Load(); post > 0; post-- {
			fmt.Fprintf(w, `<item><title>%d</title><pubDate>%s</pubDate></item>`, post, time.Date(2020, 1, int(post), 12, 0, 0, 0, time.UTC).Format(time.RFC1123Z))
		}
		fmt.Fprint(w, `</channel></rss>`)
	}))
	defer feed.Close()
	// n8n polls once as it activates a trigger, and this one not again for a month.
	version := func(query string) string {
		trigger := sketch.New("Feed", "rssFeedReadTrigger", 1, `{"pollTimes":{"item":[{"mode":"everyMonth"}]},"feedUrl":"`+feed.URL+`/?`+query+`"}`)
		export := must(item.Parse(sketch.Chain(trigger, sketch.NoOp("Done")).Setting(delegate.ForwardSetting, item.Bool(true)).JSON()))
		return item.JSON(item.AsObject(export).Set("staticData", must(item.Parse(`{"node:Feed":{"lastItemDate":"2020-01-01T12:00:00.000Z"}}`))))
	}
	posts.Store(2)
	id := belay.Deploy(version("a"))
	var titles []string
	expectUpTo := func(want ...string) {
		t.Helper()
		testbed.Eventually(t, "the latest post", func() bool {
			titles = nil
			for _, execution := range belay.Ended(id, 1) {
				for _, post := range lastOutput(execution, "Done") {
					titles = append(titles, item.AsObject(post).Text("title"))
				}
			}
			return slices.Contains(titles, want[len(want)-1])
		})
		if !slices.Equal(titles, want) {
			t.Fatalf("the posts %v ran, want %v", titles, want)
		}
	}
	expectUpTo("2")
	posts.Store(3)
	belay.API(http.MethodPut, "workflows/"+id, version("b"))
	expectUpTo("2", "3")
	posts.Store(4)
	belay.API(http.MethodPut, "workflows/"+id, version("a"))
	expectUpTo("2", "3", "4")
}
