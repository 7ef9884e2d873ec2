//go:build n8n

package delegation

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/server"
)

// page is a trigger that a person uses, and what their browser sends to it.
type page struct {
	trigger                 sketch.Node
	path, contentType, body string
}

func chatPage(mode string) page {
	id := strings.ToLower(rand.Text())
	trigger := sketch.AI("In", "chatTrigger", 1.1, `{"public":true,"options":{"responseMode":"`+mode+`"}}`).With(`{"webhookId":"` + id + `"}`)
	return page{trigger, "/webhook/" + id + "/chat", "application/json", `{"action":"sendMessage","sessionId":"s","chatInput":"héllo"}`}
}

func formPage(version float64, mode string) page {
	id := strings.ToLower(rand.Text())
	parameters := `{"path":"` + id + `","formTitle":"Ask","formFields":{"values":[{"fieldLabel":"chatInput"}]},"responseMode":"` + mode + `"}`
	const body = "--b\r\nContent-Disposition: form-data; name=\"field-0\"\r\n\r\nhéllo\r\n--b--\r\n"
	return page{sketch.New("In", "formTrigger", version, parameters).With(`{"webhookId":"` + id + `"}`), "/form/" + id, "multipart/form-data; boundary=b", body}
}

// submit returns what the browser would act on.
func (p page) submit(t *testing.T, n8n peer) string {
	reply := testbed.Client{T: t, URL: n8n.URL}.Send(http.MethodPost, p.path, p.body, "Content-Type", p.contentType)
	contentType, _, _ := strings.Cut(reply.Header.Get("Content-Type"), ";")
	if reply.Text == "" {
		contentType = ""
	}
	return fmt.Sprintf("%d %q %q %q %s", reply.Status, contentType, reply.Header.Get("Location"), reply.Header.Get("X-Own"), reply.Text)
}

func forwarding(nodes ...sketch.Node) string {
	return sketch.Series(nodes...).Setting(delegate.ForwardSetting, item.Bool(true)).JSON()
}

var echo = sketch.Code("Echo", `return [{json: {output: $input.first().json.chatInput + '!', a: '={{ 1 }}'}}, {json: {second: true}}]`)

func TestAWaitingCallerGetsWhatN8nWouldGive(t *testing.T) {
	peer := newPeer(t)
	belay := peer.serve(t)
	respond := func(parameters string) sketch.Node { return sketch.New("Respond", "respondToWebhook", 1.1, parameters) }
	const own = `"options":{"responseCode":404,"responseHeaders":{"entries":[{"name":"X-Own","value":"yes"}]}}`
	for name, c := range map[string]struct {
		page page
		last sketch.Node
	}{
		"chat":              {chatPage("lastNode"), sketch.NoOp("Done")},
		"chat without item": {chatPage("lastNode"), sketch.Code("None", "return []")},
		"chat that fails":   {chatPage("lastNode"), sketch.Fail("Fail", "no")},
		"chat with JSON":    {chatPage("responseNode"), respond(`{"respondWith":"allIncomingItems",` + own + `}`)},
		"chat without data": {chatPage("responseNode"), respond(`{"respondWith":"noData"}`)},
		"chat fails early":  {chatPage("responseNode"), sketch.Fail("Fail", "no")},
		"form":              {formPage(2.2, "lastNode"), sketch.NoOp("Done")},
		"form that fails":   {formPage(2.2, "lastNode"), sketch.Fail("Fail", "no")},
		"form with text":    {formPage(2.1, "responseNode"), respond(`{"respondWith":"text","responseBody":"={{ $json.output }}"}`)},
		"form with JSON":    {formPage(2.1, "responseNode"), respond(`{"respondWith":"json","responseBody":"{\"formSubmittedText\":\"Thanks\"}"}`)},
		"form redirects":    {formPage(2.1, "responseNode"), respond(`{"respondWith":"redirect","redirectURL":"https://example.com/thanks"}`)},
	} {
		t.Run(name, func(t *testing.T) {
			_, remove := peer.deploy(t, sketch.Series(c.page.trigger, echo, c.last).JSON())
			want := c.page.submit(t, peer)
			remove()
			id := belay.Deploy(forwarding(c.page.trigger, echo, c.last))
			t.Log(want)
			if got := c.page.submit(t, peer); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			if ended := belay.Ended(id, 1); len(ended) != 1 {
				t.Errorf("%d executions", len(ended))
			}
		})
	}
	belay.Deploy(forwarding(sketch.AI("In", "chatTrigger", 1.1, `{}`), echo)) // n8n takes one that is not public too
}

func TestAChatIsAnsweredOnceThoughARoundOfAnswersIsLost(t *testing.T) {
	peer := newPeer(t)
	ingress := httptest.NewUnstartedServer(nil)
	belay := peer.serve(t, func(o *server.Options) { o.PublicURL = "http://" + ingress.Listener.Addr().String() })
	const triesInARound = 5
	var deliveries atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(belay.URL)))
	proxy.ModifyResponse = func(r *http.Response) error {
		if deliveries.Add(1) <= triesInARound {
			r.StatusCode = http.StatusGatewayTimeout
		}
		return nil
	}
	ingress.Config.Handler = proxy
	ingress.Start()
	defer ingress.Close()

	chat := chatPage("lastNode")
	id := belay.Deploy(forwarding(chat.trigger, echo))
	if got, ended := chat.submit(t, peer), belay.Ended(id, 1); !strings.Contains(got, `"output":"héllo!"`) || len(ended) != 1 {
		t.Errorf("got %s from %d executions", got, len(ended))
	}
}
