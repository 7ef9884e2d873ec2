package console

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
)

// none stands for a place's item or try if it names the whole run, or the whole item.
const none = -1

// place is a node's run, and perhaps an item of it and one of that item's tries. All count from 0.
type place struct {
	Node           string
	Run, Item, Try int
}

func placeOfRun(run *view.Run) place { return place{run.Node, run.Index, none, none} }

func placeOfSlot(slot *pb.Slot) place { return place{slot.Node, int(slot.Run), int(slot.Item), none} }

// Link opens the execution's page on the place. The address counts as the page does: runs and tries from 1, and items from 0.
func (p place) Link() string {
	query := url.Values{"node": {p.Node}, "run": {strconv.Itoa(p.Run + 1)}}
	if p.Item != none {
		query.Set("item", strconv.Itoa(p.Item))
	}
	if p.Try != none {
		query.Set("try", strconv.Itoa(p.Try+1))
	}
	return "?" + query.Encode()
}

// focus is the place that a page is opened on. Its run is nil if the node has none, and its item unless a try of that has failed.
type focus struct {
	place
	run  *view.Run
	item *view.TriedItem
}

// focusOf takes what the address names, and fills in the rest with what most needs a look.
func (c *course) focusOf(r *http.Request) focus {
	node := r.URL.Query().Get("node")
	if node == "" && len(c.runs) > 0 {
		node = notableRun(c.runs).Node
	}
	own := c.byNode[node]
	if len(own) == 0 {
		return focus{place: place{node, 0, none, none}}
	}
	run := own[positionOf(own, parameterOr(r, "run", notableRun(own).Index+1)-1)]
	f := c.focusOn(run, max(parameterOr(r, "item", c.notableItem(run)), none))
	if f.item != nil {
		f.Try = min(max(parameterOr(r, "try", f.Try+1), 1), len(f.item.Tries)) - 1
	}
	return f
}

func (c *course) focusOn(run *view.Run, item int) focus {
	f := focus{place{run.Node, run.Index, item, none}, run, run.Item(item)}
	if f.item != nil {
		f.Try = f.item.Deciding()
	}
	return f
}

// positionOf finds, among a node's runs, the one with an index or else the nearest.
func positionOf(own []*view.Run, index int) int {
	at, _ := slices.BinarySearchFunc(own, index, func(run *view.Run, index int) int { return cmp.Compare(run.Index, index) })
	return min(at, len(own)-1)
}

// notableRun is the one that failed, or is under way, or first handled a failure, or else the last.
func notableRun(runs []*view.Run) *view.Run {
	at := slices.IndexFunc(runs, func(run *view.Run) bool { return run.Error != nil || run.Unfinished })
	if at < 0 {
		at = slices.IndexFunc(runs, func(run *view.Run) bool { return run.Handled > 0 })
	}
	if at < 0 {
		at = len(runs) - 1
	}
	return runs[at]
}

// notableItem is the one whose failure is the run's, or else the first that failed.
func (c *course) notableItem(run *view.Run) int {
	failed := c.failedItems(run)
	if len(failed) == 0 {
		return none
	}
	isCause := func(item *view.TriedItem) bool { return sameFailure(item.Tries[item.Deciding()].Failure, run.Error) }
	return failed[max(slices.IndexFunc(failed, isCause), 0)].Index
}

func sameFailure(a, b *fault.Error) bool {
	return a != nil && b != nil && a.Code == b.Code && a.Message == b.Message
}

// failedItems leaves out those that a retry mended, and those that were only stopped.
func (c *course) failedItems(run *view.Run) (failed []*view.TriedItem) {
	for _, item := range run.Items {
		if class := c.stateOfItem(run, item).Class; class != "success" && class != "canceled" {
			failed = append(failed, item)
		}
	}
	return failed
}

// failures lists each item that failed, in the order of the runs. A run stands for itself if the journal names no item of it.
func (c *course) failures() (all []focus) {
	for _, run := range c.runs {
		failed := c.failedItems(run)
		for _, item := range failed {
			all = append(all, c.focusOn(run, item.Index))
		}
		if class := c.stateOfRun(run).Class; len(failed) == 0 && (class == "error" || class == "handled") {
			all = append(all, c.focusOn(run, none))
		}
	}
	return all
}

// failureStepper leads from the focus to the failures before and after it. It is nil if there are none.
func (c *course) failureStepper(f focus) *pager {
	all := c.failures()
	if len(all) == 0 {
		return nil
	}
	at, isFailure := 0, false
	if f.run != nil {
		at, isFailure = slices.BinarySearchFunc(all, f, func(a, b focus) int { return cmp.Or(cmp.Compare(a.run.Seq, b.run.Seq), cmp.Compare(a.Item, b.Item)) })
	}
	label, next := counted(len(all), "failure"), at
	if isFailure {
		label, next = fmt.Sprintf("Failure %s of %s", number(at+1), number(len(all))), at+1
	}
	return new(stepper("failure", label, at-1, next, len(all), func(i int) string { return all[i].Link() }))
}

func (c *course) runStepper(f focus) pager {
	own := c.byNode[f.Node]
	at := positionOf(own, f.Run)
	label := fmt.Sprintf("Run %s of %s", number(at+1), number(len(own)))
	return stepper("run", label, at-1, at+1, len(own), func(i int) string { return placeOfRun(own[i]).Link() })
}

// describe words the parts of a focus that tell it from others in the same node.
func (c *course) describe(f focus) (parts []string) {
	if len(c.byNode[f.Node]) > 1 {
		parts = append(parts, "run "+number(f.Run+1))
	}
	if f.item != nil && f.run.PerItem {
		parts = append(parts, "item "+number(f.Item))
	}
	if f.item != nil && len(f.item.Tries) > 1 {
		parts = append(parts, "try "+number(f.item.Tries[f.Try].Try))
	}
	return parts
}
