package migration

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n/migrate"
	"github.com/belay-engine/belay/pkg/nodes"
)

// saying is a workflow whose webhook answers with a word.
func saying(path, word string) *sketch.Workflow { return sketch.Series(hook(path), say(word)) }

func say(word string) sketch.Node { return sketch.Code("Say", `return [{word: '`+word+`'}]`) }

func answer(belay testbed.Served, path string) string {
	return item.Text(item.At(belay.Send(http.MethodPost, "/webhook/"+path, "{}").JSON(), "word"))
}

func versionsOfOrders(belay testbed.Served) int {
	return len(belay.List("workflows/orders/versions"))
}

// syncs runs a sync by tag, checks its outcomes, and returns its entries.
func (n *fakeN8N) syncs(t *testing.T, code int, want string, flags ...string) []migrate.Entry {
	t.Helper()
	entries := results[migrate.Entry](t, n, code, append([]string{"sync", "--tag", "belay"}, flags...)...)
	if got := outcomes(entries); got != want {
		t.Fatalf("got %s, want %s: %+v", got, want, entries)
	}
	return entries
}

func TestSyncShowsAndPublishesAnEdit(t *testing.T) {
	n, belay := newN8N(t), serve(t)
	n.draw("orders", sketch.Series(hook("orders"), sketch.NoOp("Old").With(`{"id":"1"}`), sketch.NoOp("Gone"), say("one")))
	n.draw("orders copy", saying("copy", "one")).Delete("tags")
	n.syncs(t, 0, "orders published", "--dry-run")
	if listed := belay.List("workflows"); len(listed) > 0 {
		t.Fatalf("a dry run saved %v", listed)
	}
	n.syncs(t, 0, "orders published")

	find(n.workflows, "orders").Set("staticData", object(`{"global":{"n":1}}`)).Set("pinData", object(`{"In":[{"json":{}}]}`))
	n.syncs(t, 0, "orders unchanged")

	n.draw("orders", sketch.Series(hook("orders"), sketch.NoOp("New").With(`{"id":"1"}`), sketch.NoOp("More"), say("secret")).Setting("timezone", item.String("UTC")))
	stale := results[migrate.Entry](t, n, 1, "migrate", "--apply", "orders")[0]
	if stale.Outcome != migrate.Outdated || !strings.Contains(stale.Why, "belay sync orders") || answer(belay, "orders") != "one" {
		t.Errorf("copying over a published version: %+v", stale)
	}
	code, stdout, stderr := n.run("sync", "--name", "orders")
	wantParts(t, stdout, "orders (orders): published", `node "New": renamed from "Old"`, `node "More": added`, `node "Gone": removed`,
		`node "Say": changed jsCode`, `node "In": its connections changed`, "settings changed: timezone")
	if code != 0 || strings.Contains(stdout, "secret") || strings.Contains(stdout, "copy") {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
	if answer(belay, "orders") != "secret" || versionsOfOrders(belay) != 2 || n.changes != nil {
		t.Errorf("%d versions, and changes in n8n: %v", versionsOfOrders(belay), n.changes)
	}
}

func TestSyncRefusesWhatChoosesNothingOrEverything(t *testing.T) {
	n, _ := newN8N(t), serve(t)
	n.draw("orders", saying("orders", "one"))
	for want, args := range map[string][]string{
		"choose workflows":    {"sync"},
		"no workflow in n8n":  {"sync", "--tag", "belay", "--tag", "other"},
		"must be more than 0": {"sync", "orders", "--every", "0s"},
	} {
		if code, _, stderr := n.run(args...); code == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%q: exit %d: %s", args, code, stderr)
		}
	}
}

func TestSyncNeverStartsASecondSideAndWarnsOfOne(t *testing.T) {
	n, belay := newN8N(t), serve(t)
	n.draw("orders", saying("orders", "one")).Set("active", item.Bool(true))
	if held := n.syncs(t, 1, "orders held")[0]; published(belay, "orders") || !strings.Contains(held.Why, "migrate --switch orders") {
		t.Fatalf("got %+v", held)
	}
	n.draw("orders", saying("orders", "one"))
	n.syncs(t, 0, "orders published")

	n.draw("orders", saying("orders", "draft")).Set("active", item.Bool(true)).Set("activeVersion", object(saying("orders", "two").JSON()))
	_, _, stderr := n.run("sync", "orders")
	wantParts(t, stderr, "Warning: orders (orders): it is published in Belay and active in n8n")
	if got := answer(belay, "orders"); got != "two" {
		t.Errorf("Belay runs %q, and not what n8n publishes", got)
	}
}

func TestAnEditThatFailsItsChecksLeavesTheOldVersionRunning(t *testing.T) {
	n, belay := newN8N(t), serve(t)
	draw := func(word string, child ...sketch.Node) {
		n.draw("parent", sketch.Series(hook("parent"), sketch.Call("Child", "child", "once"), sketch.Code("Join", `return [{word: $json.word + '`+word+`'}]`)))
		n.draw("child", sketch.Series(append([]sketch.Node{sketch.Called()}, child...)...)).Set("active", item.Bool(true)).Delete("tags")
	}
	draw("1", say("a"))
	n.syncs(t, 0, "parent published, child copied")
	for why, broken := range map[string]sketch.Node{
		"which Belay lacks": sketch.Request("Call", "GET", "http://api.test").With(`{"credentials":{"httpHeaderAuth":{"id":"1","name":"Key"}}}`),
		"not supported":     sketch.New("Sheet", "googleSheets", 4, `{}`),
		"cannot run":        sketch.Call("Gone", "deleted", "once"),
	} {
		for _, word := range []string{"1", "2"} {
			draw(word, broken, say("b"))
			if e := results[migrate.Entry](t, n, 1, "sync", "parent")[0]; e.Outcome != migrate.Failed || !strings.Contains(e.Why, why) || answer(belay, "parent") != "a1" {
				t.Errorf("%s: %+v", why, e)
			}
		}
	}
	draw("1", say("b"))
	n.syncs(t, 0, "parent unchanged, child copied")

	draw("2", say("draft"))
	find(n.workflows, "child").Set("active", item.Bool(false))
	n.syncs(t, 0, "parent published, child held")
	if got := answer(belay, "parent"); got != "b2" {
		t.Errorf("got %q", got)
	}
}

func TestAnExportWithoutTheForwardSettingKeepsIt(t *testing.T) {
	n, belay := newN8N(t), serve(t)
	mail := func(last string) *sketch.Workflow {
		return sketch.Series(sketch.New("Mail", "gmailTrigger", 1, `{}`), sketch.NoOp(last))
	}
	export := func(w *sketch.Workflow) string {
		return item.JSON(object(w.JSON()).SetText("id", "mail").SetText("name", "mail").Set("active", item.Bool(false)))
	}
	forwards := func(when string, want bool) {
		t.Helper()
		if got := item.At(belay.API(http.MethodGet, "workflows/mail", ""), "settings", workflow.ForwardSetting); got != item.Bool(want) {
			t.Errorf("%s: the setting is %v", when, got)
		}
	}
	n.add("mail", mail("One"))
	results[migrate.Entry](t, n, 0, "migrate", "--apply")
	forwards("copied", true)
	belay.API(http.MethodPost, "workflows/apply", `{"workflows":[`+export(mail("Two"))+`]}`)
	forwards("applied", true)
	belay.API(http.MethodPut, "workflows/mail", export(mail("Three")))
	forwards("updated", true)
	belay.API(http.MethodPut, "workflows/mail", export(mail("Four").Setting(workflow.ForwardSetting, item.Bool(false))))
	forwards("turned off", false)
}

func TestASyncThatGoesOn(t *testing.T) {
	n, belay := newN8N(t), serve(t)
	n.draw("orders", saying("orders", "one"))
	var rounds atomic.Int32
	var typing []string
	n.listed = func() {
		if rounds.Add(1); len(typing) > 0 {
			n.draw("orders", saying("orders", typing[0]))
			typing = typing[1:]
		}
	}
	// edit has the editor save one word before each round, and waits until the last has been dealt with.
	edit := func(words ...string) {
		var from int32
		n.edit(func() { typing, from = words, rounds.Load() })
		testbed.Eventually(t, "more rounds", func() bool { return int(rounds.Load()-from) > len(words)+2 })
	}
	runs := func(when, want string, saved int) {
		t.Helper()
		if got := answer(belay, "orders"); got != want || versionsOfOrders(belay) != saved {
			t.Errorf("%s: Belay answers %q, and has %d versions", when, got, versionsOfOrders(belay))
		}
	}

	var out bytes.Buffer
	command := cli.Belay(nodes.All())
	command.SetArgs([]string{"sync", "--tag", "belay", "--every", "5ms"})
	command.SetOut(&out)
	command.SetErr(&out)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- command.ExecuteContext(ctx) }()

	edit()
	runs("at first", "one", 1)
	edit("t", "tw", "two")
	runs("after typing", "two", 2)
	belay.API(http.MethodPost, "workflows/orders/rollback", "")
	edit()
	runs("after a rollback", "one", 2)

	n.edit(func() { n.outage = 3 })
	edit("three")
	runs("after an outage and an edit", "three", 3)
	belay.API(http.MethodPost, "workflows/orders/unpublish", "")
	edit("four")
	runs("unpublished", "", 4)

	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	for text, want := range map[string]int{"): published": 3, "after a rollback": 1, "will try again": 1, "working again": 1} {
		if strings.Count(out.String(), text) != want {
			t.Errorf("want %q %d times in:\n%s", text, want, &out)
		}
	}
}
