package journal

import (
	"fmt"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// Cursor is the place of a Loop Over Items after one of its runs. It is kept as
// the run's note, and holds no items, so a pass costs only its batch.
type Cursor struct {
	// FirstRun is the run of the node whose input is being handed out.
	FirstRun int
	// Offset counts the items that have been handed out, and Left the others.
	Offset, Left int
	// Pass counts the batches from 0.
	Pass, Passes int
	// Size is the batch size. It is 0 in the runs of stored format 1, which do not hold Left either.
	Size int
	// Collects is true if the node has a done output, and Done once that has been given what came back.
	Collects, Done bool
}

// Cursor returns the run's cursor, if it is a run of Loop Over Items that did not fail.
func (r *Run) Cursor() (Cursor, bool) {
	if !r.Note.Has("offset") {
		return Cursor{}, false
	}
	count := func(key string) int {
		number, _ := r.Note.Get(key).(item.Number)
		return int(number)
	}
	return Cursor{
		FirstRun: count("firstRun"), Offset: count("offset"), Left: count("itemsLeft"),
		Pass: count("currentRunIndex"), Passes: count("maxRunIndex"), Size: count("batchSize"),
		Collects: r.Note.Has("done"), Done: item.Truthy(r.Note.Get("done")),
	}, true
}

// Note returns the cursor as the node's `context`.
func (c Cursor) Note() *item.Object {
	note := item.NewObject(8).
		Set("currentRunIndex", item.Number(c.Pass)).
		Set("maxRunIndex", item.Number(c.Passes)).
		Set("firstRun", item.Number(c.FirstRun)).
		Set("offset", item.Number(c.Offset)).
		Set("batchSize", item.Number(c.Size)).
		Set("itemsLeft", item.Number(c.Left)).
		Set("noItemsLeft", item.Bool(c.Left == 0))
	if c.Collects {
		note.Set("done", item.Bool(c.Done))
	}
	return note
}

// Leftover counts the items that a loop never handed out, because it was left or reset.
type Leftover struct {
	// Run is the loop's last run on those items' list.
	Run   *Run
	Items int
}

func (l Leftover) String() string {
	if l.Items == 1 {
		return "the loop ended early, with 1 item left"
	}
	return fmt.Sprintf("the loop ended early, with %d items left", l.Items)
}

// Leftovers returns what loops left, oldest first. Until the execution has succeeded, a loop's latest list may yet go on.
func (s *State) Leftovers() []Leftover {
	var leftovers []Leftover
	for _, run := range s.Runs.All() {
		cursor, _ := run.Cursor()
		if cursor.Left == 0 {
			continue
		}
		abandoned := s.End.GetStatus() == pb.Status_STATUS_SUCCESS
		for _, later := range s.Runs.Of(run.Node)[run.Index+1:] {
			if next, ok := later.Cursor(); ok {
				abandoned = next.FirstRun != cursor.FirstRun
				break
			}
		}
		if abandoned {
			leftovers = append(leftovers, Leftover{run, cursor.Left})
		}
	}
	return leftovers
}
