//go:build n8n

package delegation

import (
	"net/http"
	"slices"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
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

// afterFirstPost gives an export the cursor of a trigger named Feed that has seen one post.
func afterFirstPost(export string) string {
	cursor := must(item.Parse(`{"node:Feed":{"lastItemDate":"2020-01-01T12:00:00.000Z"}}`))
	return item.JSON(item.AsObject(must(item.Parse(export))).Set("staticData", cursor))
}

func TestAnEditedPollingTriggerRunsEachEventOnce(t *testing.T) {
	belay := newPeer(t).serve(t)
	feed, posts, _ := growingFeed(t)
	// n8n polls once as it activates a trigger, and this one not again for a month.
	version := func(query string) string {
		trigger := sketch.New("Feed", "rssFeedReadTrigger", 1, `{"pollTimes":{"item":[{"mode":"everyMonth"}]},"feedUrl":"`+feed+`/?`+query+`"}`)
		return afterFirstPost(forwarding(trigger, sketch.NoOp("Done")))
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
