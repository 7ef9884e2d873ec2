package console

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/store/history"
)

const groupsShown = 20

type letterList struct {
	listing[client.DeadLetter]
	Groups []group
	Shown  window
	Total  int
}

type group struct {
	client.Group
	// Selection is the body of a request for this group, as it was when the page was drawn.
	// It is empty if the API's filter would take in other letters too.
	Selection string
}

func (c *console) letters(r *http.Request) (page, error) {
	ctx := r.Context()
	filter, err := filterOf(r.URL.Query())
	if err != nil {
		return page{}, err
	}
	found, err := c.History.DeadLetters(ctx, filter, rowsShown)
	if err != nil {
		return page{}, err
	}
	if isPastEnd(filter, found) {
		return firstPage(r), nil
	}
	filter.After = history.Position{}
	groups, groupsErr := c.History.Groups(ctx, filter)
	causes, causesErr := c.History.LetterCauses(ctx, filter.WorkflowID)
	list := letterList{listing: listingOf(found, view.Letter, c.filterChoices(filter, causes)), Shown: windowOf(r, "groups", groupsShown, len(groups), 0)}
	for _, g := range groups {
		list.Total += g.Count
	}
	for _, g := range groups[list.Shown.Start:list.Shown.End] {
		list.Groups = append(list.Groups, group{view.Group(g), selectionOf(g, groups, filter)})
	}
	return page{template: "letters", Section: "letters", Title: "Dead letters", Data: list}, cmp.Or(groupsErr, causesErr)
}

// selectionOf gives "" where the API cannot be told the group: its filter has no search, and an empty field selects everything.
func selectionOf(g *history.Group, all []*history.Group, filter history.Filter) string {
	takes := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	takesOther := func(other *history.Group) bool {
		return other != g && takes(g.WorkflowID, other.WorkflowID) && takes(g.Node, other.Node) && takes(g.Code, other.Code)
	}
	if filter.Text != "" || slices.ContainsFunc(all, takesOther) {
		return ""
	}
	selection := client.Filter{
		WorkflowID: g.WorkflowID, VersionID: filter.VersionID, Node: g.Node, Code: g.Code, Since: view.Time(filter.Since), Until: view.Time(g.Latest.Stopped),
	}
	if filter.Label.Name != "" {
		selection.Where = filter.Label.Name + "=" + filter.Label.Value
	}
	body, _ := json.Marshal(selection) // it holds only text
	return string(body)
}
