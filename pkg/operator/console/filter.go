package console

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

// choice is a filter's list of values, for the template of that name. The first is the one that an address need not name.
type choice struct {
	Name, Label string
	Options     []option
	Chosen      string
}

type option struct{ Value, Label string }

// choiceOf also offers the value that the address has, so that the control never contradicts the rows.
func choiceOf(name, label, chosen string, options []option) choice {
	options = slices.Insert(options, 0, option{"", "Any " + strings.ToLower(label)})
	if !slices.ContainsFunc(options, func(o option) bool { return o.Value == chosen }) {
		options = append(options, optionOf(chosen))
	}
	return choice{name, label, options, chosen}
}

func optionOf(value string) option { return option{value, value} }

// filterOf reads what the lists of executions and of dead letters have in common.
func filterOf(query url.Values) (filter history.Filter, err error) {
	filter = history.Filter{
		WorkflowID: query.Get("workflow"), VersionID: query.Get("version"), Node: query.Get("node"), Code: query.Get("code"),
		Text: strings.TrimSpace(query.Get("search")),
	}
	if _, err := strconv.Atoi(filter.Code); err == nil { // a cause begins with the bare status
		filter.Code = "http_" + filter.Code
	}
	if where := query.Get("where"); where != "" {
		if filter.Label, err = journal.ParseLabel(where); err != nil {
			return filter, badAddress("the label %v", err)
		}
	}
	if filter.After, err = readAfter(query.Get("after")); err != nil {
		return filter, err
	}
	filter.Since, filter.Until, err = rangeOf(query)
	return filter, err
}

// readAfter reads an address's `after`. Without one, a list begins at its start.
func readAfter(after string) (at history.Position, err error) {
	if after == "" {
		return at, nil
	}
	_, err = fmt.Sscanf(after, "%d-%d", &at.Time, &at.ID)
	if err != nil || afterOf(at) != after { // Sscanf ignores what follows the numbers
		return at, badAfter(after)
	}
	return at, nil
}

func afterOf(at history.Position) string { return fmt.Sprintf("%d-%d", at.Time, at.ID) }

func badAfter(after string) error {
	return badAddress("after must be a position from this list's Older link, not %.60q; leave it out to see the newest", after)
}

// rangeOf returns the first and the last nanosecond of a range, or 0 for an open side. The address's `until` lies outside it.
func rangeOf(query url.Values) (first, last int64, err error) {
	read := func(name string, offset int64) (int64, error) {
		if query.Get(name) == "" {
			return 0, nil
		}
		at, err := time.Parse(time.RFC3339, query.Get(name))
		if err != nil {
			return 0, badAddress("%s must be a time such as 2026-01-31T09:00:00Z, not %.60q", name, query.Get(name))
		}
		return max(int64(at.Sub(time.Unix(0, 0))), 2) + offset, nil
	}
	first, badSince := read("since", 0)
	last, badUntil := read("until", -1)
	return first, last, cmp.Or(badSince, badUntil)
}

func (c *console) filterChoices(filter history.Filter, causes history.Causes) []choice {
	workflows := view.Each(c.workflowsByName(), func(w *pb.Workflow) option { return option{w.Id, cmp.Or(w.Name, w.Id)} })
	choices := []choice{
		choiceOf("workflow", "Workflow", filter.WorkflowID, workflows),
		choiceOf("node", "Failed node", filter.Node, view.Each(causes.Nodes, optionOf)),
		choiceOf("code", "Error code", filter.Code, view.Each(causes.Codes, optionOf)),
	}
	if filter.VersionID != "" {
		choices = append(choices, choiceOf("version", "Version", filter.VersionID, nil))
	}
	return choices
}

const rowsShown = 50

// listing is a page of executions or dead letters. Older is the `after` of the next.
type listing[Row any] struct {
	Rows    []Row
	Older   string
	Choices []choice
}

func listingOf[Row any](found history.Page, row func(*pb.Summary) Row, choices []choice) listing[Row] {
	list := listing[Row]{Rows: view.Each(found.Summaries, row), Choices: choices}
	if found.Next != (history.Position{}) {
		list.Older = afterOf(found.Next)
	}
	return list
}

// isPastEnd reports whether a later page has lost all its rows. The list may still have others.
func isPastEnd(filter history.Filter, found history.Page) bool {
	return len(found.Summaries) == 0 && filter.After != history.Position{}
}

func firstPage(r *http.Request) page {
	return page{redirect: r.URL.Path + page{url: r.URL}.With("after", "")}
}
