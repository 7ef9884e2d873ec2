package migration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
)

// found returns a survey's differences of one kind, a line for each.
func (n *fakeN8N) found(t *testing.T, kind string, ids ...string) string {
	t.Helper()
	var lines []string
	for _, e := range results[migrate.Entry](t, n, 0, append([]string{"migrate"}, ids...)...) {
		for _, d := range e.Differences {
			if d.Kind == kind {
				lines = append(lines, e.ID+"/"+d.Node+": "+d.What)
			}
		}
	}
	return strings.Join(lines, "\n")
}

func using(n sketch.Node, credentialType, name string) sketch.Node {
	return n.With(`{"credentials":{"` + credentialType + `":{"id":"` + name + `","name":"` + name + `"}}}`)
}

func wantLines(t *testing.T, text string, parts ...string) {
	t.Helper()
	if wantParts(t, text, parts...); strings.Count(text, "\n")+1 != len(parts) {
		t.Errorf("want %d lines:\n%s", len(parts), text)
	}
}

func TestSurveyNamesMissingCredentials(t *testing.T) {
	n := newN8N(t)
	get, sheet := func(name string) sketch.Node { return sketch.Request(name, "GET", "http://api.test") }, func(name string) sketch.Node { return sketch.New(name, "googleSheets", 4, `{}`) }
	n.add("w", sketch.Series(using(hook("a"), "httpBasicAuth", "Unused"),
		using(get("A"), "httpHeaderAuth", "Held"), using(get("B"), "httpHeaderAuth", "Absent"),
		using(sheet("C"), "googleApi", "Theirs"), using(sheet("D"), "googleApi", "Deleted")))
	n.credentials = append(n.credentials, object(`{"id":"Theirs","name":"Theirs","type":"googleApi"}`))
	const deleted = `w/D: it is left to n8n, which does not have the googleApi credential "Deleted"`
	wantLines(t, n.found(t, "credential"), `"Held", which must be imported`, `"Absent", which must be imported`, deleted)

	serve(t).API(http.MethodPost, "credentials", `{"name":"Held","type":"httpHeaderAuth","data":{"name":"X","value":"y"}}`)
	wantLines(t, n.found(t, "credential"), `"Absent", which Belay lacks`, deleted)
}

func TestSurveyNamesTokensThatBothSidesWouldRenew(t *testing.T) {
	n := newN8N(t)
	get := func(name string) sketch.Node {
		return using(sketch.Request(name, "GET", "http://api.test"), "oAuth2Api", name)
	}
	n.add("w", sketch.Series(hook("a"), get("Shared"), get("Own"), get("Split"), using(sketch.New("App", "graphql", 1, `{}`), "oAuth2Api", "Split")))
	n.add("stays", sketch.Series(hook("b"), get("Shared")))
	n.add("off", sketch.Series(hook("c"), get("Own"))).Set("active", item.Bool(false))
	wantLines(t, n.found(t, "oauth2", "w"), `credential "Shared", and so would n8n, for "stays".`, `credential "Split", and so would n8n, for "w".`)
}

func TestSurveyNamesMentionsThatStopPinging(t *testing.T) {
	n := newN8N(t)
	slack := func(text string) sketch.Node {
		return sketch.New("Post", "slack", 2.2, `{"select":"channel","channelId":{"__rl":true,"mode":"id","value":"C1"},"text":"`+text+`"}`)
	}
	builds := sketch.Code("Build", `return [{text: '<@U1> look'}]`)
	for id, chain := range map[string][]sketch.Node{
		"inside":   {slack(`={{ $json.urgent ? '<!channel>' : '' }} look`)},
		"earlier":  {builds, slack(`={{ $json.text }}`)},
		"discord":  {sketch.New("Post", "discord", 2, `{"authentication":"webhook","content":"={{ '@everyone' }}"}`)},
		"written":  {slack(`=<!here> <@{{ $json.user }}> look`)},
		"constant": {builds, slack(`<!here>`)},
		"raw":      {builds, slack(`={{ $json.text }}`).With(`{"notes":"belay:raw"}`)},
	} {
		n.add(id, sketch.Series(append([]sketch.Node{hook(id)}, chain...)...))
	}
	wantLines(t, n.found(t, "mention"), "inside/Post: an expression", `earlier/Post: node "Build"`, "discord/Post: an expression")
}

func TestStaticDataPastItsLimitIsNamedAndNotSwitched(t *testing.T) {
	n, _ := newN8N(t), serve(t)
	large := object(`{"global":{"seen":"` + strings.Repeat("x", workflow.MaxStaticData) + `"}}`)
	n.add("w", sketch.Series(hook("a"), sketch.Code("Seen", `$getWorkflowStaticData('global').n = 1; return []`))).Set("staticData", large)
	n.add("unused", sketch.Series(hook("b"))).Set("staticData", large)
	wantLines(t, n.found(t, "static-data"), `"w" is 900 KiB, past Belay's limit`)
	if e := results[migrate.Entry](t, n, 1, "migrate", "--switch", "w")[0]; e.Outcome != migrate.Failed || n.changes != nil {
		t.Errorf("%s, with changes in n8n: %v", e.Outcome, n.changes)
	}
}
