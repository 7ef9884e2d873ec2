//go:build n8n

package delegation

import (
	"bytes"
	"html"
	"io"
	"mime/quotedprintable"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// postOffice is a mail server whose credential only n8n holds.
type postOffice struct {
	t      *testing.T
	access string
	mails  chan string
}

func newPostOffice(t *testing.T, p peer) postOffice {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	office := postOffice{t: t, mails: make(chan string, 10)}
	office.access = p.credential(t, "smtp", `{"host":"127.0.0.1","port":`+fleet.Port(listener.Addr().String())+`,"secure":false,"disableStartTls":true}`)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return office, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return office
}

func (postOffice) Mail(string, *smtp.MailOptions) error { return nil }
func (postOffice) Reset()                               {}
func (postOffice) Logout() error                        { return nil }

func (postOffice) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody") {
		return &smtp.SMTPError{Code: 550, Message: "no such mailbox"}
	}
	return nil
}

func (o postOffice) Data(mail io.Reader) error {
	_, body, _ := bytes.Cut(must(io.ReadAll(mail)), []byte("\r\n\r\n"))
	o.mails <- string(must(io.ReadAll(quotedprintable.NewReader(bytes.NewReader(body)))))
	return nil
}

const question = `"operation":"sendAndWait","fromEmail":"shop@example.com","subject":"Refund?","message":"Please decide."`

func (o postOffice) ask(options string) sketch.Node {
	return sketch.New("Ask", "emailSend", 2.1, `{`+question+`,"toEmail":"={{ $json.body?.to ?? 'boss' }}@example.com","options":`+options+`}`).With(o.access)
}

var approvalLink = regexp.MustCompile(`href="([^"]*approved=true[^"]*)"`)

// link waits for the next mail, and returns its link for approving.
func (o postOffice) link() string {
	select {
	case mail := <-o.mails:
		return html.UnescapeString(approvalLink.FindStringSubmatch(mail)[1])
	case <-time.After(time.Minute):
		o.t.Fatal("no mail came")
		return ""
	}
}

// click opens a link as a browser would. n8n ignores what it takes for a link preview, and refuses until its execution waits.
func click(t *testing.T, link string) {
	const browser = "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"
	testbed.Eventually(t, "n8n to take the answer", func() bool {
		return testbed.Client{T: t}.Send(http.MethodGet, link, "", "User-Agent", browser).Status == http.StatusOK
	})
}

func expectApproved(t *testing.T, execution *item.Object) {
	t.Helper()
	answer := lastOutput(execution, "Ask")
	if execution.Text("status") != "success" || len(answer) != 1 || item.At(answer[0], "data", "approved") != item.Bool(true) {
		t.Errorf("ended as %s with %s: %s", execution.Text("status"), item.JSON(answer), execution.Text("message"))
	}
}

func TestSendAndWaitGoesOnOnceAndAReplayDoesNotAskAgain(t *testing.T) {
	peer := newPeer(t)
	belay, post, api := peer.launch(t, build(t, "../..")), newPostOffice(t, peer), testbed.NewUpstream(t)
	refund := sketch.Request("Refund", http.MethodPost, api.URL+"/flaky/1?for={{ $('Rows').item.json.name }}")
	id := belay.Deploy(sketch.Series(sketch.Webhook("ask", "onReceived"), sketch.Rows(), post.ask(`{}`), refund).JSON())
	belay.Send(http.MethodPost, "/webhook/ask", rows)
	link := post.link()
	awaitPark(belay.Client, id)

	belay.Kill() // so the wake-up call finds nobody
	click(t, link)
	belay.start()
	failed := belay.Ended(id, 1)[0]
	click(t, link)
	expect(t, "the failure after the answer", failed.Text("code"), "http_503")
	expect(t, "the replay", replay(belay.Client, awaitLetter(belay.Client, failed)), "success")
	expectApproved(t, belay.Ended(id, 2)[1])
	expect(t, "further mails", len(post.mails), 0)
	expect(t, "the refund's calls", len(api.Calls()), 2)
	expect(t, "the refund's row", api.Calls()[1].Query("for"), "ann")
}

func TestSendAndWait(t *testing.T) {
	peer := newPeer(t)
	served := peer.serve(t, reachable)
	start := func(belay testbed.Client, body string, add func(*sketch.Workflow)) string {
		trigger, path := hook()
		w := sketch.Series(trigger)
		add(w)
		id := belay.Deploy(w.JSON())
		belay.Send(http.MethodPost, path, body) // its caller is let go when it parks
		return id
	}
	chain := func(nodes ...sketch.Node) func(*sketch.Workflow) {
		return func(w *sketch.Workflow) { w.Branch("In", 0, nodes...) }
	}
	for name, play := range map[string]func(*testing.T, testbed.Client, postOffice){
		"wakes at the answer": func(t *testing.T, belay testbed.Client, post postOffice) {
			id := start(belay, `{}`, chain(post.ask(`{}`).ErrorOutput()))
			click(t, post.link())
			expectApproved(t, belay.Ended(id, 1)[0])
		},
		"passes its items on at its time limit": func(t *testing.T, belay testbed.Client, post postOffice) {
			limit := `{"limitWaitTime":{"values":{"limitType":"afterTimeInterval","resumeAmount":0.02,"resumeUnit":"minutes"}}}`
			id := start(belay, rows, chain(sketch.Rows(), post.ask(limit)))
			post.link()
			ended := belay.Ended(id, 1)[0]
			expect(t, "the items", item.JSON(lastOutput(ended, "Ask")), item.JSON(lastOutput(ended, "Rows")))
		},
		"is stopped with no doubt, and its replay takes the answer": func(t *testing.T, belay testbed.Client, post postOffice) {
			id := start(belay, `{}`, chain(post.ask(`{}`)))
			execution := "executions/" + belay.List("executions?workflowId=" + id)[0].Text("id")
			belay.API(http.MethodPost, execution+"/stop", "")
			stopped := belay.Ended(id, 1)[0]
			expect(t, "the stop", stopped.Text("status")+" "+stopped.Text("inDoubt"), "canceled 0")
			belay.Ask(http.MethodPost, execution+"/retry", `{}`)
			awaitPark(belay, id)
			click(t, post.link())
			expectApproved(t, belay.Ended(id, 2)[1])
		},
		"works in a sub-workflow": func(t *testing.T, belay testbed.Client, post postOffice) {
			child := belay.Deploy(sketch.Series(sketch.Called(), post.ask(`{}`)).JSON())
			id := belay.Deploy(sketch.Series(sketch.Webhook("parent", "onReceived"), sketch.Call("Ask", child, "once")).JSON())
			belay.Send(http.MethodPost, "/webhook/parent", `{}`)
			link := post.link()
			awaitPark(belay, child)
			click(t, link)
			expectApproved(t, belay.Ended(id, 1)[0])
		},
		"works as a tool": func(t *testing.T, belay testbed.Client, post postOffice) {
			address := quote(testbed.NewUpstream(t).URL + standin.ModelPath(`[{"call":[["Ask",{}]]},{"report":["tool"]}]`))
			model := belay.API(http.MethodPost, "credentials", `{"name":"Model","type":"openAiApi","data":{"apiKey":"key-of-belay","url":`+address+`}}`).Text("id")
			id := start(belay, `{}`, func(w *sketch.Workflow) {
				w.Branch("In", 0, sketch.Agent("Go.", `{}`)).Attach(sketch.Model("Model", model), "ai_languageModel", "Agent")
				w.Attach(post.ask(`{}`).With(`{"type":"n8n-nodes-base.emailSendTool"}`), "ai_tool", "Agent")
			})
			click(t, post.link())
			if output := item.JSON(lastOutput(belay.Ended(id, 1)[0], "Agent")); !strings.Contains(output, "approved") {
				t.Errorf("the agent gave %s", output)
			}
		},
		"fails to its error output if the mail is refused": func(t *testing.T, belay testbed.Client, post postOffice) {
			ended := belay.Ended(start(belay, `{"to":"nobody"}`, chain(post.ask(`{}`).ErrorOutput())), 1)[0]
			expect(t, "the end", ended.Text("status")+" "+ended.Text("inDoubt"), "success 0")
			expect(t, "the cause is given", strings.Contains(item.JSON(lastOutput(ended, "Ask")), "no such mailbox"), true)
		},
		"is how GitHub dispatches and waits": func(t *testing.T, belay testbed.Client, _ postOffice) {
			github := testbed.NewUpstream(t)
			named := func(value string) string { return `{"__rl":true,"mode":"name","value":"` + value + `"}` }
			dispatch := sketch.New("Ask", "github", 1.1, `{"resource":"workflow","operation":"dispatchAndWait","owner":`+named("o")+`,"repository":`+named("r")+
				`,"workflowId":{"__rl":true,"mode":"filename","value":"ci.yml"},"ref":`+named("main")+`}`)
			id := start(belay, `{}`, chain(dispatch.With(peer.credential(t, "githubApi", `{"server":"`+github.URL+`","user":"u","accessToken":"t"}`))))
			expect(t, "the dispatches", len(github.Calls()), 1)
			testbed.Client{T: t}.Send(http.MethodPost, item.Text(item.At(github.Calls()[0].Request, "body", "inputs", "resumeUrl")), `{"data":{"approved":true}}`)
			expectApproved(t, belay.Ended(id, 1)[0])
		},
	} {
		t.Run(name, func(t *testing.T) {
			post := newPostOffice(t, peer)
			play(t, served.With(t), post)
			expect(t, "further mails", len(post.mails), 0)
		})
	}
}
