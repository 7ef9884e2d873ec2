package console

import (
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
)

type point struct{ X, Y float64 }

type wire struct {
	Path, Class string
	// Items is the number that went along it, in words. Label is as much of that as has room, and At is where.
	Items, Label string
	At           point

	reach box
	// along gives the point at a share of its length.
	along func(share float64) point
}

// link is a wire's two ends.
type link struct {
	from, to      string
	output, input int
}

func itemsAlong(runs *journal.Runs, shown []*view.Run) map[link]int {
	counts := map[link]int{}
	for _, run := range shown {
		for input, source := range run.Sources {
			if source.Run >= 0 && !run.Redo {
				counts[link{runs.All()[source.Run].Node, run.Node, source.Output, input}] += runs.Count(source)
			}
		}
	}
	return counts
}

func (d *drawing) connect(counts map[link]int) {
	var taken []box
	for _, n := range d.Nodes {
		taken = append(taken, n.body(), n.nameBox())
	}
	for _, from := range d.Nodes {
		for output, ends := range from.Outputs {
			for _, end := range ends {
				to := d.byName[end.Node.Name]
				if to == nil {
					continue
				}
				w := route(point{from.Left + nodeSize, from.portY(output, len(from.outputNames))}, point{to.Left, to.portY(end.Index, len(to.Inputs))})
				if count := counts[link{from.Name, to.Name, output, end.Index}]; count > 0 {
					w.Class, w.Items = "success", counted(count, "item")
					if from.outputNames[output] == view.ErrorOutput {
						w.Class = "handled"
					}
					taken = w.placeLabel(taken, w.Items, number(count))
				}
				d.Wires = append(d.Wires, w)
			}
		}
		for _, served := range from.Serves {
			if to := d.byName[served.Name]; to != nil {
				path := fmt.Sprintf("M%g %gL%g %g", from.Left+nodeSize/2, from.Top, to.Left+nodeSize/2, to.Top+nodeSize)
				d.Wires = append(d.Wires, wire{Class: "serves", Path: path, reach: from.body()})
			}
		}
	}
}

// placeLabel takes the first of the labels that fits somewhere on the wire, and returns the boxes that are then taken.
func (w *wire) placeLabel(taken []box, labels ...string) []box {
	const characterWidth, lineHeight = 8, 20
	for _, label := range labels {
		width := characterWidth * float64(len(label))
		for _, share := range []float64{0.5, 0.35, 0.65, 0.2, 0.8} {
			at := w.along(share)
			if room := (box{at.X - width/2, at.Y - lineHeight, width, lineHeight}); !slices.ContainsFunc(taken, room.meets) {
				w.Label, w.At = label, at
				return append(taken, room)
			}
		}
	}
	return taken
}

func (n *drawnNode) portY(index, ports int) float64 {
	return n.Top + nodeSize*float64(index+1)/float64(max(ports, index+1)+1)
}

// A wire that leads backwards swings out to the sides, and runs below the names of its ends.
const loopSwing, loopDrop = 60, 150

func route(from, to point) wire {
	if to.X < from.X {
		below := max(from.Y, to.Y) + loopDrop
		return wire{
			Path: fmt.Sprintf("M%g %gC%g %g %g %g %g %gH%gC%g %g %g %g %g %g",
				from.X, from.Y, from.X+loopSwing, from.Y, from.X+loopSwing, below, from.X, below, to.X, to.X-loopSwing, below, to.X-loopSwing, to.Y, to.X, to.Y),
			reach: box{to.X - loopSwing, below, from.X - to.X + 2*loopSwing, 0},
			along: func(share float64) point { return point{from.X + share*(to.X-from.X), below} },
		}
	}
	pull := max((to.X-from.X)/2, 30)
	return wire{
		Path:  fmt.Sprintf("M%g %gC%g %g %g %g %g %g", from.X, from.Y, from.X+pull, from.Y, to.X-pull, to.Y, to.X, to.Y),
		reach: box{Left: from.X, Top: from.Y},
		along: func(t float64) point {
			return point{bezier(t, from.X, from.X+pull, to.X-pull, to.X), bezier(t, from.Y, from.Y, to.Y, to.Y)}
		},
	}
}

func bezier(t, a, b, c, d float64) float64 {
	u := 1 - t
	return u*u*u*a + 3*u*u*t*b + 3*u*t*t*c + t*t*t*d
}
