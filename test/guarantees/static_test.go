package guarantees

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

const counter = `const data = $getWorkflowStaticData('global'); data.n = (data.n ?? 0) + 1; return [{ n: data.n }]`

func TestStaticDataLosesNoUpdate(t *testing.T) {
	const callers = 20
	r := newRig(t)
	r.deploy(answering(sketch.Code("Count", counter)))
	var together sync.WaitGroup
	for range callers {
		together.Go(func() {
			if reply, err := r.Try(http.MethodPost, "/webhook/in", "{}"); reply.Status != http.StatusOK {
				t.Errorf("a call got %d %s: %v", reply.Status, reply.Text, err)
			}
		})
	}
	together.Wait()
	equal(r, "the next count", text(r.fire("{}").JSON(), "n"), strconv.Itoa(callers+1))
}

func TestASlowExecutionDoesNotUndoWhatOthersStored(t *testing.T) {
	r := newRig(t)
	mark := sketch.Code("Mark", `const data = $getWorkflowStaticData('global'); data[$json.body.n] = true;
		return [{ n: $json.body.n, keys: Object.keys(data).sort().join('') }]`)
	r.deploy(hooked(mark, r.post("Work", "/work?n={{ $json.n }}&keys={{ $json.keys }}")))
	release := r.shop.stall("/work a")
	slow := r.start(`{"n":"a"}`)
	r.awaitCalls("/work a", 1)
	r.reaches(r.start(`{"n":"b"}`), "success")
	release()
	r.reaches(slow, "success")
	r.reaches(r.start(`{"n":"c"}`), "success")
	equal(r, "the keys", r.shop.callsTo("/work c")[0].Query("keys"), "abc")
}

func TestAScheduleHandlesEachValueOfItsCursorOnce(t *testing.T) {
	r := newRig(t)
	release := r.shop.stall("/work 0")
	workflow := r.deploy(sketch.Series(
		sketch.New("Tick", "scheduleTrigger", 1.2, `{"rule":{"interval":[{"field":"seconds","secondsInterval":1}]}}`),
		sketch.Code("From", `return [{ n: $getWorkflowStaticData('global').cursor ?? 0 }]`),
		r.post("Work", "/work?n={{ $json.n }}"),
		sketch.Code("Save", `$getWorkflowStaticData('global').cursor = $('From').first().json.n + 1; return items`),
	))
	r.eventually("three ticks to overlap", func() bool {
		return len(r.List("executions?status=running&workflowId="+workflow))+len(r.List("executions?status=waiting&workflowId="+workflow)) >= 3
	})
	release()
	r.awaitCalls("/work", 4)
	for i, call := range r.shop.callsTo("/work") {
		equal(r, "the cursor", call.Query("n"), strconv.Itoa(i))
	}
}

func TestStaticDataIsNotPlainOnDisk(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/work", 503)
	r.deploy(hooked(r.script("Keep", `const data = $getWorkflowStaticData('global'); data.token = 'kept' + '-token'; await send('/log')`), r.post("Work", "/work")))
	r.reaches(r.replay(r.start(`{"note":"an-ordinary-item"}`), "{}"), "success")
	r.reaches(r.start("{}"), "success")
	r.Server.Shutdown(t.Context())

	var stored []byte
	folder := os.DirFS(r.dir)
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		stored = append(stored, content...)
		return err
	})
	equal(r, "reading the folder", err, nil)
	equal(r, "an item can be found", bytes.Contains(stored, []byte("an-ordinary-item")), true)
	equal(r, "the token can be found", bytes.Contains(stored, []byte("kept-token")), false)
}

func TestRemoveDuplicatesPassesACorrectedValueOnce(t *testing.T) {
	t.Parallel()
	for _, replayFirst := range []bool{true, false} {
		t.Run(fmt.Sprint("the replay first: ", replayFirst), func(t *testing.T) {
			r := newRig(t)
			r.shop.fail("/ship typo", 400)
			seen := sketch.New("Seen", "removeDuplicates", 2, `{"operation":"removeItemsSeenInPreviousExecutions","dedupeValue":"={{ $json.body.n }}"}`)
			r.deploy(hooked(seen, r.post("Ship", "/ship?n={{ $json.body.n }}")))
			id := r.start(`{"n":"typo"}`)
			r.letter(id)
			if !replayFirst {
				r.reaches(r.start(`{"n":"7"}`), "success")
			}
			r.reaches(r.replay(id, `{"input":{"body":{"n":"7"}},"confirm":true}`), "success")
			r.reaches(r.start(`{"n":"7"}`), "success")
			r.took("/ship 7")
		})
	}
}
