package console

import (
	"cmp"
	"math"
	"slices"
)

// A node is as large as on n8n's canvas, so that the export's positions fit. Its name lies
// in a box under it, which the style sheet lets no text leave. The cell holds both, and a gap.
const (
	nodeSize              = 96
	nameWidth, nameHeight = 140, 66
	cellWidth, cellHeight = 148, 176
	margin                = 24
)

// box is a rectangle on the canvas.
type box struct{ Left, Top, Width, Height float64 }

func (b box) meets(o box) bool {
	return b.Left < o.Left+o.Width && o.Left < b.Left+b.Width && b.Top < o.Top+o.Height && o.Top < b.Top+b.Height
}

// joined is the least box that holds both.
func (b box) joined(o box) box {
	left, top := min(b.Left, o.Left), min(b.Top, o.Top)
	return box{left, top, max(b.Left+b.Width, o.Left+o.Width) - left, max(b.Top+b.Height, o.Top+o.Height) - top}
}

func (n *drawnNode) body() box { return box{n.Left, n.Top, nodeSize, nodeSize} }

func (n *drawnNode) nameBox() box {
	return box{n.Left - (nameWidth-nodeSize)/2, n.Top + nodeSize + 6, nameWidth, nameHeight}
}

// spread moves nodes right and down until no two cells overlap. Those that have room stay where they stand in n8n.
func spread(nodes []*drawnNode) {
	const farthest = 1e6 // keeps the sums exact
	for _, n := range nodes {
		n.Left, n.Top = math.Round(min(max(n.X, -farthest), farthest)), math.Round(min(max(n.Y, -farthest), farthest))
	}
	sorted := slices.SortedStableFunc(slices.Values(nodes), func(a, b *drawnNode) int { return cmp.Compare(a.Left, b.Left) })
	for i, n := range sorted {
		for _, before := range sorted[:i] {
			across, down := math.Abs(n.X-before.X)/cellWidth, math.Abs(n.Y-before.Y)/cellHeight
			if sideBySide := down < 1 && across >= down; sideBySide {
				n.Left = max(n.Left, before.Left+cellWidth)
			}
		}
	}
	slices.SortStableFunc(sorted, func(a, b *drawnNode) int { return cmp.Compare(a.Top, b.Top) })
	for i, n := range sorted {
		for _, above := range sorted[:i] {
			if math.Abs(n.Left-above.Left) < cellWidth {
				n.Top = max(n.Top, above.Top+cellHeight)
			}
		}
	}
}

// frame is the box around all that is drawn.
func (d *drawing) frame() (all box) {
	if len(d.Nodes) == 0 {
		return all
	}
	all = d.Nodes[0].body()
	for _, n := range d.Nodes {
		all = all.joined(n.body()).joined(n.nameBox())
	}
	for _, w := range d.Wires {
		all = all.joined(w.reach)
	}
	return box{all.Left - margin, all.Top - margin, all.Width + 2*margin, all.Height + 1.5*margin}
}
