package console

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
)

const (
	itemsShown = 10
	triesShown = 10
	// itemCharacters is where an item's JSON is cut. The API gives all of it.
	itemCharacters = 20_000
)

// inspection is the run in focus, with a page of each of its inputs and outputs.
type inspection struct {
	Focus place
	State state
	// Run is nil if the node has none.
	Run             *view.Run
	Runs            pager
	Inputs, Outputs []port
	// Items counts those that can take the focus. Tries, Cause and Children are those of the one that has it.
	Items    int
	Tries    *tryList
	Cause    *shownCause
	Children []client.ID
	// SubNode is set in place of a run, with the calls to it that history keeps.
	SubNode *drawnNode
	Calls   *callList
}

type tryList struct {
	state
	Rows  []shownTry
	Shown window
}

type port struct {
	// ID changes with the items, so that a refresh keeps their scroll and paging does not.
	ID, Title string
	Items     []shownItem
	Shown     window
}

type shownItem struct {
	Index   int
	JSON    string
	Files   []string
	Current bool
	// Link is set for an input that can take the focus, and State if a try of it has failed.
	Link  string
	State state
}

func (c *course) inspect(r *http.Request, f focus, d drawing) *inspection {
	if f.Node == "" {
		return nil
	}
	opened := &inspection{Focus: f.place, Run: f.run, State: c.stateOfNode(f.Node)}
	if drawn := d.byName[f.Node]; drawn != nil && len(drawn.Serves) > 0 && f.run == nil {
		opened.SubNode, opened.State, opened.Calls = drawn, drawn.state, callsOf(r, "own", c.journal, drawn.Name, f.place)
	}
	if f.run == nil {
		return opened
	}
	opened.State, opened.Runs, opened.Cause = c.stateOfRun(f.run), c.runStepper(f), causeOf(f.run.Error)
	if f.item != nil {
		opened.Tries = c.triesOf(r, f)
		if failure := f.item.Tries[f.Try].Failure; failure != nil {
			opened.Cause = causeOf(failure)
		}
	}
	if f.Item != none {
		for _, op := range c.journal.OperationsUnder(journal.Slot{Node: f.Node, Run: uint32(f.Run), Item: uint32(f.Item)}) {
			if op.Child != 0 && len(opened.Children) < childrenShown {
				opened.Children = append(opened.Children, client.ID(op.Child))
			}
		}
	}
	c.addPorts(r, opened, f, d)
	return opened
}

func (c *course) triesOf(r *http.Request, f focus) *tryList {
	list := &tryList{state: c.stateOfItem(f.run, f.item), Shown: windowAround(r, "tries", triesShown, len(f.item.Tries), f.Try)}
	for at := list.Shown.Start; at < list.Shown.End; at++ {
		list.Rows = append(list.Rows, c.showTry(place{f.Node, f.Run, f.Item, at}, f.item.Tries[at], f.place))
	}
	return list
}

// addPorts opens the input on the item in focus, and each output on the first item that came of it.
func (c *course) addPorts(r *http.Request, opened *inspection, f focus, d drawing) {
	runs := c.journal.Runs
	var focused *item.Ref
	for i, source := range f.run.Sources {
		if source.Run < 0 {
			continue
		}
		takesFocus := f.run.PerItem && opened.Items == 0 // a node works on the first input that has items
		current := none
		if takesFocus {
			opened.Items, current = runs.Count(source), f.Item
			focused = &item.Ref{Run: int32(source.Run), Output: int32(source.Output), Index: int32(f.Item)}
		}
		input := portOf(r, fmt.Sprint("in", i), "Input from "+runs.All()[source.Run].Node, runs, source, current)
		if takesFocus {
			c.linkItems(input.Items, f.run)
		}
		opened.Inputs = append(opened.Inputs, input)
	}
	for i, items := range f.run.Outputs {
		title := "Output"
		if name := d.outputName(f.Node, i); name != "" {
			title += ": " + name
		}
		current := slices.IndexFunc(items, func(it item.Item) bool { return focused != nil && slices.Contains(it.From, *focused) })
		opened.Outputs = append(opened.Outputs, portOf(r, fmt.Sprint("out", i), title, runs, journal.Source{Run: f.run.Seq, Output: i}, current))
	}
}

func (c *course) linkItems(items []shownItem, run *view.Run) {
	for i := range items {
		shown := &items[i]
		shown.Link = place{run.Node, run.Index, shown.Index, none}.Link()
		if tried := run.Item(shown.Index); tried != nil {
			shown.State = c.stateOfItem(run, tried)
		}
	}
}

func portOf(r *http.Request, parameter, title string, runs *journal.Runs, source journal.Source, current int) port {
	p := port{Title: title, Shown: windowOf(r, parameter, itemsShown, runs.Count(source), current)}
	p.ID, p.Shown.fromZero = fmt.Sprintf("%s-%d-%d", parameter, source.Run, p.Shown.Start), true
	for i, it := range runs.InputRange(source, p.Shown.Start, p.Shown.End) {
		shown := shownItem{Index: p.Shown.Start + i, JSON: shorten(itemCharacters, string(item.Encoder{Indent: "  "}.Append(nil, it.JSON)))}
		shown.Current = shown.Index == current
		for _, file := range it.Files {
			size := humanize.IBytes(uint64(len(file.Data)))
			shown.Files = append(shown.Files, fmt.Sprintf("%s: %s %s, %s", file.Property, file.Meta.Text("fileName"), file.Meta.Text("mimeType"), size))
		}
		p.Items = append(p.Items, shown)
	}
	return p
}
