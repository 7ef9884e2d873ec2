package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

const rowsShown = 50

// listing is a page of executions or dead letters. Older is the `after` of the next.
type listing[Row client.Execution | client.DeadLetter] struct {
	Rows      []Row
	Older     string
	Workflows []*pb.Workflow
}

func listingOf[Row client.Execution | client.DeadLetter](c *console, found history.Page, row func(*pb.Summary) Row) listing[Row] {
	list := listing[Row]{Rows: view.Each(found.Summaries, row), Workflows: c.workflowsByName()}
	if found.Next != (history.Position{}) {
		list.Older = fmt.Sprintf("%d-%d", found.Next.Time, found.Next.ID)
	}
	return list
}

func (c *console) workflowsByName() []*pb.Workflow {
	return slices.SortedStableFunc(slices.Values(c.Catalog.Workflows()), func(a, b *pb.Workflow) int {
		return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
}

// filterOf ignores what it cannot read: the form gives only what it can. A label that cannot be selects nothing.
func filterOf(r *http.Request) history.Filter {
	query := r.URL.Query()
	filter := history.Filter{WorkflowID: query.Get("workflow"), VersionID: query.Get("version"), Node: query.Get("node"), Code: query.Get("code")}
	if where := query.Get("where"); where != "" {
		label, _ := journal.ParseLabel(where)
		filter.Label = cmp.Or(label, journal.Label{Value: where})
	}
	for status := pb.Status_STATUS_RUNNING; status <= pb.Status_STATUS_NEW; status++ {
		if status.Name() == query.Get("status") {
			filter.Statuses = []pb.Status{status}
		}
	}
	for name, bound := range map[string]*int64{"since": &filter.Since, "until": &filter.Until} {
		if at, err := time.Parse(time.RFC3339, query.Get(name)); err == nil {
			*bound = at.UnixNano()
		}
	}
	_, _ = fmt.Sscanf(query.Get("after"), "%d-%d", &filter.After.Time, &filter.After.ID)
	return filter
}

func (c *console) executions(r *http.Request) (page, error) {
	found, err := c.History.List(r.Context(), filterOf(r), rowsShown)
	return page{template: "executions", Section: "executions", Title: "Executions", Data: listingOf(c, found, view.Execution)}, err
}

type letters struct {
	listing[client.DeadLetter]
	Groups []group
	Shown  window
	Total  int
}

type group struct {
	client.Group
	// Selection is the body of a request for this group, as it was when the page was drawn.
	// It is empty if the API's filter, in which an empty field selects everything, would take in other groups.
	Selection string
}

func (c *console) letters(r *http.Request) (page, error) {
	filter := filterOf(r)
	found, err := c.History.DeadLetters(r.Context(), filter, rowsShown)
	if err != nil {
		return page{}, err
	}
	groups, err := c.History.Groups(r.Context(), history.Filter{WorkflowID: filter.WorkflowID, Node: filter.Node, Code: filter.Code, Label: filter.Label})
	shown := letters{listing: listingOf(c, found, view.Letter), Shown: windowOf(r, "groups", 20, len(groups), 0)}
	for _, g := range groups {
		shown.Total += g.Count
	}
	for _, g := range groups[shown.Shown.Start:shown.Shown.End] {
		shown.Groups = append(shown.Groups, group{view.Group(g), selectionOf(g, groups, r.URL.Query().Get("where"))})
	}
	return page{template: "letters", Section: "letters", Title: "Dead letters", Data: shown}, err
}

func selectionOf(g *history.Group, all []*history.Group, where string) string {
	takes := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	if slices.ContainsFunc(all, func(other *history.Group) bool {
		return other != g && takes(g.WorkflowID, other.WorkflowID) && takes(g.Node, other.Node) && takes(g.Code, other.Code)
	}) {
		return ""
	}
	until := view.Time(g.Latest.Stopped)
	body, _ := json.Marshal(client.Filter{WorkflowID: g.WorkflowID, Node: g.Node, Code: g.Code, Where: where, Until: until}) // it holds only text
	return string(body)
}
