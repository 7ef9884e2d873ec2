package alert_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/nodes"
)

const (
	token   = "secret-token-1234"
	failure = `{"error":"<!channel> a_b \"c\""}`
)

// service stands in for an API. It gives its replies in turn, and the last one from then on.
type service struct {
	*testing.T
	url string

	mu     sync.Mutex
	calls  []*http.Request
	bodies []string
}

// serve takes replies such as `200 {"ok":true}`, or "drop".
func serve(t *testing.T, replies ...string) *service {
	t.Parallel()
	s := &service{T: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		status, text, _ := strings.Cut(replies[min(len(s.calls), len(replies)-1)], " ")
		s.calls, s.bodies = append(s.calls, r), append(s.bodies, string(body))
		code, err := strconv.Atoi(status)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Ratelimit-Reset", "7000")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *service) trial(credentialType string, n sketch.Node) testbed.Trial {
	data := `{"baseUrl":"` + s.url + `","` + map[string]string{
		"slackApi": "accessToken", "telegramApi": "accessToken", "pagerDutyApi": "apiToken", "discordBotApi": "botToken",
	}[credentialType] + `":"` + token + `"}`
	if credentialType == "discordWebhookApi" {
		data = `{"webhookUri":"` + s.url + `/webhooks/1/` + token + `"}`
	}
	return testbed.Trial{Node: n, Input: failure, CredentialType: credentialType, Credential: data}
}

// saw checks a call's method, address and Authorization, and returns its body.
func (s *service) saw(index int, want string) string {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if index >= len(s.calls) {
		s.Fatalf("only %d calls came", len(s.calls))
	}
	r := s.calls[index]
	s.same(strings.TrimSpace(r.Method+" "+r.RequestURI+" "+r.Header.Get("Authorization")), want)
	return s.bodies[index]
}

func (s *service) same(got, want string) {
	if s.Helper(); got != want {
		s.Errorf("got  %s\nwant %s", got, want)
	}
}

func at(json string, keys ...string) string {
	value, _ := item.Parse(json)
	return item.Text(item.At(value, keys...))
}

func slack(parameters string) sketch.Node {
	return sketch.New("Slack", "slack", 2.3, `{"select":"channel","channelId":{"__rl":true,"mode":"id","value":"C1"},`+parameters+`}`)
}

func telegram(parameters string) sketch.Node {
	return sketch.New("Telegram", "telegram", 1.2, `{"chatId":"5",`+parameters+`}`)
}

func pagerDuty(more string) sketch.Node {
	return sketch.New("Page", "pagerDuty", 1, `{"title":"Down","serviceId":"S1","email":"a@example.com","additionalFields":{`+more+`}}`)
}

func discordHook(parameters string) sketch.Node {
	return sketch.New("Discord", "discord", 2, `{"authentication":"webhook",`+parameters+`}`)
}

func TestSlackPostsErrorsAsText(t *testing.T) {
	s := serve(t, `200 {"ok":true,"channel":"C1","ts":"1.5","message":{}}`)
	const call, escaped = "POST /chat.postMessage Bearer " + token, `&lt;!channel&gt; a_b \"c\"`
	for i, c := range []struct {
		node sketch.Node
		want string
	}{
		{
			slack(`"text":"=<!here> {{ $json.error }}","otherOptions":{"thread_ts":{"replyValues":{"thread_ts":17.25}}}`),
			`"text":"<!here> ` + escaped + `","thread_ts":"17.250000"`,
		},
		{
			slack(`"messageType":"block","blocksUi":"={\"blocks\":[{\"url\":\"{{ 'a&b' }}\",\"text\":{\"type\":\"mrkdwn\",\"text\":\"*x* {{ $json.error }}\"}},{\"type\":\"mrkdwn\",\"text\":{{ JSON.stringify($json.error) }} }]}"`),
			`"blocks":[{"url":"a&b","text":{"type":"mrkdwn","text":"*x* ` + escaped + `"}},{"type":"mrkdwn","text":"` + escaped + `"}]`,
		},
		{
			slack(`"messageType":"attachment","attachments":[{"color":"#f00","fields":{"item":[{"value":"={{ $json.error }}"}]}}]`),
			`"attachments":[{"color":"#f00","fields":[{"value":"` + escaped + `"}]}]`,
		},
		{slack(`"text":"={{ $json.error }}"`).With(`{"notes":"belay:raw"}`), `"text":"<!channel> a_b \"c\""`},
	} {
		s.trial("slackApi", c.node).Run(t).Gives(t, `[{"ok":true,"channel":"C1","message":{},"message_timestamp":"1.5"}]`)
		s.same(s.saw(i, call), `{"channel":"C1",`+c.want+`}`)
	}
}

// The delays are longer than Belay waits by itself.
func TestErrorReplies(t *testing.T) {
	for _, c := range []struct {
		credential string
		node       sketch.Node
		reply      string
		want       fault.Error
	}{
		{"slackApi", slack(`"text":"x"`), `200 {"ok":false,"error":"channel_not_found"}`, fault.Error{Code: "slack_channel_not_found", Delivery: fault.Refused, Message: "channel_not_found"}},
		{"slackApi", slack(`"text":"x"`), `200 {"ok":false,"error":"fatal_error"}`, fault.Error{Code: "slack_fatal_error", Delivery: fault.InDoubt}},
		{"slackApi", slack(`"text":"x"`), `200 <html>`, fault.Error{Code: "ERR_BAD_RESPONSE", Delivery: fault.InDoubt}},
		{"telegramApi", telegram(`"text":"x"`), `429 {"ok":false,"description":"Slow","parameters":{"retry_after":4000}}`, fault.Error{Code: "http_429", Delivery: fault.Refused, Message: "Slow", RetryAfter: 4000 * time.Second}},
		{"discordWebhookApi", discordHook(`"content":"x"`), `429 {"message":"Slow","retry_after":4000.5}`, fault.Error{Code: "http_429", Delivery: fault.Refused, Message: "Slow", RetryAfter: 8001 * time.Second / 2}},
		{"pagerDutyApi", pagerDuty(``), `429 {"error":{"message":"Slow"}}`, fault.Error{Code: "http_429", Delivery: fault.Refused, Message: "Slow", RetryAfter: 7000 * time.Second}},
		{"pagerDutyApi", pagerDuty(`"incidentKey":"mine"`), duplicate, fault.Error{Code: "http_400", Delivery: fault.Refused, Message: "already exists"}},
	} {
		t.Run(c.credential+" "+c.reply, func(t *testing.T) {
			outcome := serve(t, c.reply).trial(c.credential, c.node).Run(t)
			if got := outcome.Fails(t, c.want.Code, c.want.Delivery, c.want.Message); got.RetryAfter != c.want.RetryAfter {
				t.Errorf("got the delay %v, want %v", got.RetryAfter, c.want.RetryAfter)
			}
		})
	}
}

func TestSlackIsAskedAgainAfterNotOK(t *testing.T) {
	s := serve(t, `200 {"ok":false,"error":"service_unavailable"}`, `200 {"ok":true}`)
	s.trial("slackApi", slack(`"text":"x"`).Retrying(2, 0)).Run(t).Gives(t, `[{"ok":true}]`)
}

const duplicate = `400 {"error":{"message":"Arguments Caused Error","errors":["Open incident with matching dedup key already exists on this service"]}}`

func TestPagerDutyPagesOnceWhenAnAnswerIsLost(t *testing.T) {
	s := serve(t, "drop", duplicate, `200 {"incidents":[{"id":"P1"}]}`)
	s.trial("pagerDutyApi", pagerDuty(`"urgency":"high","details":"d"`).Retrying(2, 0)).Run(t).Gives(t, `[{"id":"P1"}]`)
	const auth = " Token token=" + token
	body := s.saw(0, "POST /incidents"+auth)
	key := at(body, "incident", "incident_key")
	s.same(body, `{"incident":{"type":"incident","title":"Down","service":{"id":"S1","type":"service_reference"},`+
		`"body":{"type":"incident_body","details":"d"},"urgency":"high","incident_key":"`+key+`"}}`)
	s.same(s.saw(1, "POST /incidents"+auth), body)
	s.saw(2, "GET /incidents?incident_key="+key+auth)
	s.same(s.calls[0].Header.Get("From"), "a@example.com")
}

func TestTelegramSendsWhatFits(t *testing.T) {
	s := serve(t, `200 {"ok":true,"result":{"message_id":1}}`)
	const call = "POST /bot" + token + "/sendMessage"
	s.trial("telegramApi", telegram(`"text":"=*x* {{ $json.error }}","replyMarkup":"inlineKeyboard",`+
		`"inlineKeyboard":{"rows":[{"row":{"buttons":[{"text":"a","additionalFields":{"url":"u"}}]}}]}`)).Run(t).Gives(t, `[{"ok":true,"result":{"message_id":1}}]`)
	s.same(s.saw(0, call), `{"chat_id":"5","text":"*x* <!channel> a\\_b \"c\"","disable_web_page_preview":true,"parse_mode":"Markdown",`+
		`"reply_markup":{"inline_keyboard":[[{"text":"a","url":"u"}]]}}`)

	s.trial("telegramApi", telegram(`"text":"=<b>{{ '<'.repeat(9000) }}</b>","additionalFields":{"parse_mode":"HTML"}`)).Run(t)
	s.same(at(s.saw(1, call), "text"), "<b>"+strings.Repeat("&lt;", 4088)+"…</b>")
}

func TestDiscordWebhook(t *testing.T) {
	s := serve(t, `200 {"id":"9"}`)
	const call = "POST /webhooks/1/" + token + "?wait=true"
	s.trial("discordWebhookApi", discordHook(`"content":"={{ $json.error }}","options":{"flags":["SUPPRESS_EMBEDS"],"username":"u"},`+
		`"embeds":{"values":[{"author":"me","color":"#ff0000"},{"inputMethod":"json","json":"={\"title\":\"{{ 'a_b' }}\"}"}]}`)).Run(t).Gives(t, `[{"success":true}]`)
	s.same(s.saw(0, call), `{"content":"\\<!channel> a\\_b \"c\"","flags":4,"embeds":[{"author":{"name":"me"},"color":16711680},{"title":"a\\_b"}],"username":"u"}`)

	withFile := s.trial("discordWebhookApi", discordHook(`"files":{"values":[{}]},"options":{"wait":true}`))
	withFile.Before = []sketch.Node{sketch.New("File", "convertToFile", 1.1, `{"operation":"toJson"}`)}
	withFile.Run(t).Gives(t, `[{"id":"9"}]`)
	if body := s.saw(1, call); !strings.Contains(body, `name="payload_json"`) || !strings.Contains(body, `name="files[0]"; filename="file.json"`) {
		t.Errorf("got the form %s", body)
	}

	first := sketch.New("Discord", "discord", 1, `{"webhookUri":"`+s.url+`/webhooks/1/`+token+`","text":"hi","options":{"embeds":"[{\"title\":\"t\"}]"}}`)
	s.trial("discordWebhookApi", first).Run(t).Gives(t, `[{"success":true}]`)
	s.same(s.saw(2, call), `{"content":"hi","embeds":[{"title":"t"}]}`)
}

func TestDiscordBotRepeatsItsNonce(t *testing.T) {
	s := serve(t, `200 {"id":"77"}`, "drop", `200 {"id":"9"}`)
	direct := sketch.New("Discord", "discord", 2, `{"resource":"message","sendTo":"user","userId":{"value":"3"},"content":"hi"}`)
	s.trial("discordBotApi", direct.Retrying(2, 0)).Run(t).Gives(t, `[{"id":"9"}]`)
	s.same(s.saw(0, "POST /users/@me/channels Bot "+token), `{"recipient_id":"3"}`)
	const call = "POST /channels/77/messages Bot " + token
	body := s.saw(1, call)
	if s.same(s.saw(2, call), body); len(at(body, "nonce")) != 24 || at(body, "enforce_nonce") != "true" {
		t.Errorf("got %s", body)
	}
}

func TestADryRunSendsNothingAndShowsNoToken(t *testing.T) {
	s := serve(t, "drop")
	for _, trial := range []testbed.Trial{s.trial("telegramApi", telegram(`"text":"news"`)), s.trial("discordWebhookApi", discordHook(`"content":"news"`))} {
		trial.DryRun = true
		if shown := trial.Run(t).Progress; !strings.Contains(shown, "news") || strings.Contains(shown, token) || s.calls != nil {
			t.Errorf("after %d calls, got %s", len(s.calls), shown)
		}
	}
}

func TestOtherOperationsAreRefused(t *testing.T) {
	types := engine.NewTypes(nodes.All())
	for _, n := range []sketch.Node{
		slack(`"operation":"update"`), slack(`"resource":"file"`), slack(`"operation":"={{ 'post' }}"`),
		slack(`"otherOptions":{"ephemeral":{"ephemeralValues":{}}}`), telegram(`"operation":"sendPhoto"`),
		sketch.New("Channel", "discord", 2, `{}`), sketch.New("Page", "pagerDuty", 1, `{"operation":"update"}`),
	} {
		w := sketch.Series(sketch.ErrorTrigger(), n).JSON()
		read, _ := workflow.ReadAll([]byte(w))
		_, err := types.Compile(read[0], "")
		if problems, found := errors.AsType[engine.Problems](err); !found || !problems.Unsupported() {
			t.Errorf("got %v for %s", err, w)
		}
	}
}
