package console

import (
	"net/http"
	"strconv"
)

// window is the part of a list that a page shows, which a parameter of its address chooses.
type window struct {
	Start, End, Total int
	parameter         string
	size              int
	// fromZero is true for items, which are counted from 0 wherever they are named.
	fromZero bool
}

// windowOf starts at fallback unless the address says where.
func windowOf(r *http.Request, parameter string, size, total, fallback int) window {
	start := max(min(parameterOr(r, parameter, fallback), total-1), 0)
	return window{Start: start, End: min(start+size, total), Total: total, parameter: parameter, size: size}
}

// windowAround is windowOf that falls back on the page with a row, or on the first if the row is negative.
func windowAround(r *http.Request, parameter string, size, total, row int) window {
	return windowOf(r, parameter, size, total, row/size*size)
}

func parameterOr(r *http.Request, parameter string, fallback int) int {
	given, err := strconv.Atoi(r.URL.Query().Get(parameter))
	if err != nil {
		return fallback
	}
	return given
}

// Name makes ids unique within a page.
func (w window) Name() string { return w.parameter }

func (w window) label() string {
	first, last := w.Start+1, w.End
	if w.fromZero {
		first, last = first-1, last-1
	}
	if first == last {
		return number(first) + " of " + number(w.Total)
	}
	return number(first) + "–" + number(last) + " of " + number(w.Total)
}

// pager is the links through a list, for the template of that name. One that leads nowhere is empty.
type pager struct {
	Name, Label                 string
	First, Previous, Next, Last string
}

// Pager is the links around a window.
func (p page) Pager(w window) pager {
	links := pager{Name: w.parameter, Label: w.label()}
	if w.Start > 0 {
		links.First, links.Previous = p.With(w.parameter, 0), p.With(w.parameter, max(w.Start-w.size, 0))
	}
	if w.End < w.Total {
		links.Next, links.Last = p.With(w.parameter, w.End), p.With(w.parameter, (w.Total-1)/w.size*w.size)
	}
	return links
}

// stepper is a pager for a list whose elements each have a link. Previous and next may lie outside it.
func stepper(name, label string, previous, next, total int, link func(int) string) pager {
	links := pager{Name: name, Label: label}
	if previous >= 0 {
		links.First, links.Previous = link(0), link(previous)
	}
	if next < total {
		links.Next, links.Last = link(next), link(total-1)
	}
	return links
}
