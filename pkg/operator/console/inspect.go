package console

import (
	"cmp"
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
	// itemCharacters is where an item's JSON is cut. The API gives all of it.
	itemCharacters = 20_000
)

// inspection is one run of one node, with a page of each of its inputs and outputs.
type inspection struct {
	Node string
	Runs window
	// Run is nil if the node has finished none.
	Run             *journal.Run
	State           state
	Inputs, Outputs []port
	Children        []client.ID
	// SubNode is set in place of a run, with the calls to it that history keeps.
	SubNode *drawnNode
	Calls   *callList
}

type port struct {
	Title string
	Items []shownItem
	Shown window
}

type shownItem struct {
	Index int
	JSON  string
	Files []string
}

// inspect opens the node that the address names, or else the one that most needs a look.
func inspect(r *http.Request, status client.Status, s *journal.State, d drawing) *inspection {
	runs := s.Runs
	if runs.Last() == nil {
		return nil
	}
	notable := runs.Last()
	if at := slices.IndexFunc(runs.All(), func(run *journal.Run) bool { return run.Handled > 0 }); at >= 0 && status != client.Failed {
		notable = runs.All()[at]
	}
	opened := &inspection{Node: cmp.Or(r.URL.Query().Get("node"), notable.Node)}
	if drawn := d.byName[opened.Node]; drawn != nil && len(drawn.Serves) > 0 && drawn.Runs == 0 {
		opened.SubNode, opened.State, opened.Calls = drawn, drawn.state, callsOf(r, "own", s, drawn.Name)
		return opened
	}
	own := runs.Of(opened.Node)
	fallback := len(own) - 1
	if opened.Node == notable.Node {
		fallback = notable.Index
	}
	if opened.Runs = windowOf(r, "run", 1, len(own), fallback); len(own) == 0 {
		return opened
	}
	run := own[opened.Runs.Start]
	opened.Run, opened.State = run, stateOfRun(run)
	for i, source := range run.Sources {
		if source.Run >= 0 {
			opened.Inputs = append(opened.Inputs, portOf(r, fmt.Sprint("in", i), "Input from "+runs.All()[source.Run].Node, runs, source))
		}
	}
	for i := range run.Outputs {
		title := "Output"
		if name := d.outputName(run.Node, i); name != "" {
			title += ": " + name
		}
		opened.Outputs = append(opened.Outputs, portOf(r, fmt.Sprint("out", i), title, runs, journal.Source{Run: run.Seq, Output: i}))
	}
	children := view.SubExecutions(s)[client.Place{Node: run.Node, Run: run.Index}]
	opened.Children = children[:min(len(children), rowsShown)]
	return opened
}

func portOf(r *http.Request, parameter, title string, runs *journal.Runs, source journal.Source) port {
	p := port{Title: title, Shown: windowOf(r, parameter, itemsShown, runs.Count(source), 0)}
	for i, it := range runs.InputRange(source, p.Shown.Start, p.Shown.End) {
		shown := shownItem{Index: p.Shown.Start + i, JSON: shorten(itemCharacters, string(item.Encoder{Indent: "  "}.Append(nil, it.JSON)))}
		for _, file := range it.Files {
			size := humanize.IBytes(uint64(len(file.Data)))
			shown.Files = append(shown.Files, fmt.Sprintf("%s: %s %s, %s", file.Property, file.Meta.Text("fileName"), file.Meta.Text("mimeType"), size))
		}
		p.Items = append(p.Items, shown)
	}
	return p
}
