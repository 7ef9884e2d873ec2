package alert_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// limitedHook is a Discord webhook that takes five messages in each window.
type limitedHook struct {
	url string

	mu             sync.Mutex
	resets         time.Time
	left, refusals int
	taken          []string
}

func serveLimited(t *testing.T, window time.Duration) *limitedHook {
	t.Parallel()
	h := &limitedHook{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.mu.Lock()
		defer h.mu.Unlock()
		if time.Now().After(h.resets) {
			h.resets, h.left = time.Now().Add(window), 5
		}
		wait := time.Until(h.resets) + time.Millisecond
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(max(h.left-1, 0)))
		w.Header().Set("X-RateLimit-Reset-After", fmt.Sprint(wait.Seconds()))
		if h.left == 0 {
			h.refusals++
			w.Header().Set("Retry-After", fmt.Sprint(wait.Milliseconds()))
			w.WriteHeader(http.StatusTooManyRequests)
			fmt.Fprintf(w, `{"message":"You are being rate limited.","retry_after":%v}`, wait.Seconds())
			return
		}
		h.left, h.taken = h.left-1, append(h.taken, at(string(body), "content"))
	}))
	t.Cleanup(server.Close)
	h.url = server.URL + "/webhooks/1/" + token
	return h
}

func (h *limitedHook) node(text string) sketch.Node {
	return sketch.New("Discord", "discord", 1, `{"webhookUri":"`+h.url+`","text":"`+text+`"}`)
}

func (h *limitedHook) seen() (taken []string, refusals int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.taken), h.refusals
}

func TestDiscordGetsEveryItemInOrderWithoutARefusal(t *testing.T) {
	hook := serveLimited(t, 300*time.Millisecond)
	input := "[" + strings.Repeat("{},", 11) + "{}]"
	testbed.Trial{Node: discordHook(`"content":"={{ $itemIndex }}"`), Input: input, CredentialType: "discordWebhookApi", Credential: `{"webhookUri":"` + hook.url + `"}`}.Run(t).
		Gives(t, strings.ReplaceAll(input, "{}", `{"success":true}`))
	if taken, refusals := hook.seen(); strings.Join(taken, " ") != "0 1 2 3 4 5 6 7 8 9 10 11" || refusals != 0 {
		t.Errorf("got %v after %d refusals", taken, refusals)
	}
}

func TestABurstOfAlertsArrivesOnceEach(t *testing.T) {
	hook, belay := serveLimited(t, 1200*time.Millisecond), testbed.Serve(t)
	child := belay.Deploy(sketch.Series(sketch.Called(), hook.node("={{ $json.body.n }}")).JSON())
	parent := belay.Deploy(sketch.Series(sketch.Webhook("alert", "onReceived"), sketch.Call("Call", child, "once")).JSON())
	const count = 18
	for n := range count {
		belay.Send(http.MethodPost, "/webhook/alert", fmt.Sprintf(`{"n":%d}`, n))
	}
	for _, execution := range belay.Ended(parent, count) {
		if execution.Text("status") != "success" {
			t.Fatalf("got %s", item.JSON(execution))
		}
	}
	taken, _ := hook.seen()
	if slices.Sort(taken); len(taken) != count || len(slices.Compact(taken)) != count {
		t.Errorf("got %v", taken)
	}
}

func TestAnAlertThatWaitsCanBeStoppedAndIsInNoDoubt(t *testing.T) {
	hook, belay := serveLimited(t, 30*time.Minute), testbed.Serve(t)
	id := belay.Deploy(sketch.Series(sketch.Webhook("alert", "onReceived"), sketch.Rows(), hook.node("x")).JSON())
	belay.Send(http.MethodPost, "/webhook/alert", `{"rows":[1,2,3,4,5,6]}`)
	var waiting []*item.Object
	testbed.Eventually(t, "the sixth message to wait", func() bool {
		waiting = belay.List("executions?status=waiting&workflowId=" + id)
		return waiting != nil
	})
	belay.API(http.MethodPost, "executions/"+waiting[0].Text("id")+"/stop", "")
	ended := belay.Ended(id, 1)[0]
	if taken, _ := hook.seen(); len(taken) != 5 || ended.Text("status") != "canceled" || strings.Contains(item.JSON(ended), "outcome_unknown") {
		t.Errorf("got %v and %s", taken, item.JSON(ended))
	}
}

func TestARefusedAlertHoldsBackAHostThatHasARule(t *testing.T) {
	s, belay := serve(t, `429 {"retry_after":1800}`, `200 {}`), testbed.Serve(t)
	belay.API(http.MethodPut, "policies", `{"source":"rules: [{name: chat, match: {host: 127.0.0.1}, concurrency: 9}]"}`)
	hook := sketch.New("Discord", "discord", 1, `{"webhookUri":"=`+s.url+`/{{ $json.body.hook }}","text":"x"}`)
	id := belay.Deploy(sketch.Series(sketch.Webhook("alert", "onReceived"), hook).JSON())
	for n := 1; n <= 2; n++ {
		belay.Send(http.MethodPost, "/webhook/alert", fmt.Sprintf(`{"hook":%d}`, n))
		testbed.Eventually(t, "the message to wait", func() bool { return len(belay.List("executions?status=waiting&workflowId="+id)) == n })
	}
}

func TestEveryServiceIsAskedAgainAfterItsRateLimit(t *testing.T) {
	for credential, c := range map[string]struct {
		node    sketch.Node
		refusal string
	}{
		"slackApi":      {slack(`"text":"x"`), `200 {"ok":false,"error":"ratelimited"}`},
		"telegramApi":   {telegram(`"text":"x"`), `429 {"ok":false,"parameters":{"retry_after":0.01}}`},
		"discordBotApi": {sketch.New("Discord", "discord", 2, `{"resource":"message","channelId":"3","content":"x"}`), `429 {"retry_after":0.01}`},
	} {
		t.Run(credential, func(t *testing.T) {
			s := serve(t, c.refusal, `200 {"ok":true}`)
			s.trial(credential, c.node).Run(t).Gives(t, `[{"ok":true}]`)
			s.same(s.bodies[1], s.bodies[0])
		})
	}
}

func TestARateLimitThatNeverLiftsFailsTheTry(t *testing.T) {
	s := serve(t, `429 {"message":"Slow","retry_after":0.001}`)
	s.trial("discordWebhookApi", discordHook(`"content":"x"`)).Run(t).Fails(t, "http_429", fault.Refused, "Slow")
	s.same(fmt.Sprint(len(s.calls)), "10")
}

// lengths lists the UTF-16 lengths of a body's texts of over 20 units, in order.
func lengths(body string) string {
	var found []int
	var walk func(item.Value)
	walk = func(value item.Value) {
		if text, isText := value.(item.String); isText && len(text) > 20 {
			found = append(found, len(utf16.Encode([]rune(string(text)))))
		}
		for _, element := range item.AsArray(value) {
			walk(element)
		}
		for _, field := range item.AsObject(value).All() {
			walk(field)
		}
	}
	parsed, _ := item.Parse(body)
	walk(parsed)
	return fmt.Sprint(found)
}

const long = `{{ 'x'.repeat(20000) }}`

func TestEachTextOfASlackBlockKeepsToItsOwnLimit(t *testing.T) {
	s := serve(t, `200 {"ok":true}`)
	texts := strings.NewReplacer("PLAIN", `{"type":"plain_text","text":"`+long+`"}`, "MARKED", `{"type":"mrkdwn","text":"*`+long+`*"}`)
	for i, c := range []struct{ blocks, want string }{
		{`[{"type":"header","text":PLAIN},{"type":"section","text":MARKED,"fields":[MARKED]},{"type":"context","elements":[MARKED]}]`, "[150 3000 2000 3000]"},
		{`[{"type":"actions","elements":[{"type":"button","text":PLAIN,"confirm":{"title":PLAIN,"text":MARKED,"deny":PLAIN} }]}]`, "[75 100 300 30]"},
		{`[{"type":"section","accessory":{"type":"static_select","placeholder":PLAIN,"options":[{"text":PLAIN,"description":PLAIN}]} }]`, "[150 75 75]"},
		{`[{"type":"video","title":PLAIN,"description":PLAIN,"author_name":"` + long + `"},{"type":"container","title":PLAIN,"subtitle":MARKED}]`, "[199 199 49 150 150]"},
		{`[{"type":"input","label":PLAIN,"hint":PLAIN,"element":{"type":"static_select","option_groups":[{"label":PLAIN,"options":[{"text":PLAIN}]}]} }]`, "[2000 2000 75 75]"},
		{`[{"type":"actions","elements":[{"type":"button","accessibility_label":"` + long + `"}]}]`, "[75]"},
		{`[{"type":"markdown","text":"` + long + `"},{"type":"markdown","text":"` + long + `"}]`, "[6000 6000]"},
		{`{{ [{type:'header',text:{type:'plain_text',text:'😀'.repeat(99)} }] }}`, "[149]"},
	} {
		s.trial("slackApi", slack(fmt.Sprintf(`"messageType":"block","blocksUi":%q`, "="+texts.Replace(c.blocks)))).Run(t)
		s.same(lengths(s.saw(i, "POST /chat.postMessage Bearer "+token)), c.want)
	}
}

func TestTheValueOfASlackOptionIsNotMarkup(t *testing.T) {
	s := serve(t, `200 {"ok":true}`)
	s.trial("slackApi", slack(fmt.Sprintf(`"messageType":"block","blocksUi":%q`, `=[{"options":[{"value":"{{ 'a&b' }}"}]}]`))).Run(t)
	s.same(s.bodies[0], `{"channel":"C1","blocks":[{"options":[{"value":"a&b"}]}]}`)
}

func TestASlackTextIsNeverEmpty(t *testing.T) {
	s := serve(t, `200 {"ok":true}`)
	s.trial("slackApi", slack(fmt.Sprintf(`"messageType":"block","blocksUi":%q`, `=[{"text":{"type":"mrkdwn","text":"{{ $json.absent }}"} }]`))).Run(t)
	s.same(s.bodies[0], `{"channel":"C1","blocks":[{"text":{"type":"mrkdwn","text":"`+"\u200b"+`"}}]}`)
}

func TestDiscordEmbedsShareOneLimit(t *testing.T) {
	s := serve(t, `200 {}`)
	second := fmt.Sprintf("%q", `={"description":"`+long+`","fields":[{"name":"name","value":"`+long+`"}],"footer":{"text":"`+long+`"} }`)
	s.trial("discordWebhookApi", discordHook(`"content":"=`+long+`","embeds":{"values":[{"title":"=`+long+`","description":"=`+long+`"},`+
		`{"inputMethod":"json","json":`+second+`}]}`)).Run(t)
	s.same(lengths(s.bodies[0]), "[2000 256 1572 1572 1024 1572]")

	s.trial("discordWebhookApi", sketch.New("Discord", "discord", 1,
		`{"webhookUri":"`+s.url+`/1","options":{"embeds":"={{ [1, 2, 3].map(n => ({description: 'x'.repeat(4000)})) }}"}}`)).Run(t)
	s.same(lengths(s.bodies[1]), "[2000 2000 2000]")
}
