package cases_test

import (
	"encoding/xml"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

func TestAnswersComeInOrderAndInVirtualTime(t *testing.T) {
	t.Parallel()
	folder{
		"main.json":     named("Main", hooked(sketch.Rows(), post("Send"), sketch.Wait("Pause", 3*24*3600), sketch.Code("Clock", `return [{at: $now.toUTC().toISO().slice(0, 19), region: $vars.region}]`)).HandledBy("Errors")),
		"errors.json":   errorWorkflow(),
		"policies.yaml": `rules: [{name: again, match: {host: api.example}, retry: {tries: 3, delay: 1h, maxDelay: 1d}}]`,
		"main.test.yaml": `
now: 2031-03-01T12:00:00Z
vars: {region: 01}
input: {body: {rows: [{n: 1}, {n: 2}]}}
answers: {api.example: ok, Tell: ok}
cases:
  - name: in the order of the items
    answers: {Send: [{body: {id: a}}, {body: {id: b}}]}
    expect:
      calls: [{item: 0, method: POST, url: "https://api.example/send"}, {item: 1}]
      items: {Send: [{id: a}, {id: b}]}
  - name: the wait takes no time
    expect: {items: [{at: "2031-03-04T12:00:00", region: "01"}], alerts: 0, deadLetter: false}
  - name: one item fails twice, and delays grow
    answers: {Send: [{item: 1, status: 503, times: 2}, {item: 1}]}
    expect: {calls: [{item: 0}, {item: 1, after: 0s}, {item: 1, after: 1h}, {item: 1, after: 3h}]}
  - name: Retry-After
    answers: {Send: [{status: 429, headers: {Retry-After: 3600}}, ok]}
    input: {body: {rows: [{}]}}
    expect: {calls: [Send, {after: 1h}]}
  - name: the case's host comes before the file's answers, and its failure is reported
    answers: {"*.example": {status: 400, raw: no such row}}
    expect:
      error: {node: Send, code: http_400, message: '400 - "no such row"'}
      alerts: [{node: Errors/Tell, body: {channel: "#ops"}, text: {contains: no such row}}]
      deadLetter: true
      inDoubt: []
  - name: an answer that is slower than the node's timeout
    input: {body: {rows: [{}]}}
    answers: {Send: {after: 1h}}
    expect: {error: {code: ETIMEDOUT}, calls: {Send: 3}, inDoubt: [Send]}
  - name: a redirect goes by the answers of its new host
    input: {items: [{body: {rows: [{}]}}]}
    answers: {api.example: {status: 307, headers: {Location: "https://other.example/x?a=1"}}, other.example: {body: {moved: true}}}
    expect: {calls: {other.example: [{query: {a: 1}}]}, items: {Send: [{moved: true}]}}
`,
	}.test(t, 0).shows("7 passed")
}

func TestTroublesLeaveDoubtAsInProduction(t *testing.T) {
	t.Parallel()
	folder{
		"main.json": named("Main", hooked(post("First"), post("Send")).Setting("executionTimeout", item.Number(600))),
		"main.test.yaml": `
answers: {First: ok}
cases:
  - {name: timeout, answers: {Send: timeout}, expect: {error: {code: ETIMEDOUT}, inDoubt: [Send]}}
  - {name: dropped, answers: {Send: dropped}, expect: {error: {code: ECONNRESET}, inDoubt: [Send]}}
  - {name: unreachable, answers: {Send: unreachable}, expect: {error: {code: ECONNREFUSED}, inDoubt: []}}
  - {name: crash, answers: {Send: crash}, expect: {error: {code: outcome_unknown}, inDoubt: [Send], calls: [First, Send]}}
  - {name: in time, answers: {First: {after: 4m}, Send: {after: 4m}}}
`,
		"slow.json":      named("Slow", hooked(post("First"), sketch.Wait("Pause", 120), post("Send")).Setting("executionTimeout", item.Number(60))),
		"slow.test.yaml": `cases: [{name: too late, answers: {First: ok}, expect: {error: {code: timeout, node: Pause}}}]`,
	}.test(t, 0).shows("6 passed")
}

func TestNothingLeavesTheProcess(t *testing.T) {
	t.Parallel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	files := folder{
		"main.json": named("Main", hooked(
			sketch.New("Fetch", "httpRequest", 4.2, `{"url":"@URL@","authentication":"genericCredentialType","genericAuthType":"oAuth2Api"}`).With(uses("oAuth2Api")),
			sketch.Code("Script", `return [await this.helpers.httpRequest({url: '@URL@', json: true})]`),
			sketch.New("Query", "postgres", 2.6, `{"operation":"executeQuery","query":"select * from orders where id = $1","options":{"queryReplacement":"={{ $json.id }}"}}`).With(uses("postgres")),
			sketch.New("Mail", "emailSend", 2.1, `{"fromEmail":"a@example.com","toEmail":"={{ $json.email }}","subject":"Hello","emailFormat":"text","text":"Hi"}`).With(uses("smtp")),
			sketch.New("Sheet", "googleSheets", 4.5, `{"operation":"append"}`).With(uses("googleSheetsOAuth2Api")),
			sketch.New("Own", "", 1, `{}`).With(`{"type":"acme.charge"}`),
			slack("Slack", "Done"),
		)),
		"main.test.yaml": `
credentials:
  oAuth2Api: {grantType: clientCredentials, accessTokenUrl: "@URL@"}
  postgres: {host: 127.0.0.1, port: @PORT@}
  smtp: {host: 127.0.0.1, port: @PORT@}
  slackApi: {baseUrl: "@URL@"}
answers:
  Fetch: [401, ok]
  Script: {body: {id: 7}}
  Query: {body: [{email: b@example.com}]}
  Sheet: {body: {row: 12}}
  Own: {body: {charged: true}}
  "*": ok
cases:
  - name: every kind of call
    expect:
      calls:
        - Fetch
        - {headers: {Authorization: Bearer made-up-renewed-token}}
        - Script
        - {text: {contains: from orders}}
        - {text: {contains: "Subject: Hello"}}
        - Sheet
        - Own
        - Slack
      items: {Mail: [{accepted: [b@example.com]}], Sheet: [{row: 12}], Own: [{charged: true}]}
  - {name: no rows, answers: {Query: {body: []}}, expect: {items: {Query: 0}, calls: {Mail: 0}}}
  - {name: a duplicate, answers: {Query: {status: 409, code: 23505, body: duplicate key}}, expect: {error: {code: postgres_23505, message: duplicate key}}}
  - {name: a lost commit, answers: {Query: dropped}, expect: {outcome: error, inDoubt: [Query]}}
  - {name: a full mailbox, answers: {Mail: 503}, expect: {error: {code: smtp_451}}}
  - {name: n8n reports a failure, answers: {Sheet: {status: 403, body: no access}}, expect: {error: {code: http_403, message: no access}}}
  - {name: n8n is away for a while, answers: {Sheet: [{status: unreachable, times: 3}, ok]}, expect: {calls: {Sheet: 4}}}
  - {name: n8n does not answer, answers: {Sheet: timeout}, expect: {error: {code: outcome_unknown}}}
  - {name: Slack refuses with a 200, answers: {Slack: {body: {ok: false, error: not_in_channel}}}, expect: {error: {node: Slack}, alerts: [Mail]}}
`,
	}
	for name, content := range files {
		files[name] = strings.NewReplacer("@URL@", "http://127.0.0.1:"+port+"/", "@PORT@", port).Replace(content)
	}
	files.test(t, 0).shows("9 passed")
	files.test(t, 0, "--faults", "--run", "every kind").shows("Fetch: GET", "Script: GET", "Query: Postgres", "Mail: SMTP", "Sheet: ", "Own: ", "Slack: POST").lacks("not made")

	// A connection would be in the backlog by now, ahead of this one.
	own, err := net.DialTimeout("tcp", listener.Addr().String(), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	if first, err := listener.Accept(); err != nil || first.RemoteAddr().String() != own.LocalAddr().String() {
		t.Errorf("something connected (%v)", err)
	}
}

func TestDelegatedTriggersAndErrorOutputs(t *testing.T) {
	t.Parallel()
	folder{
		"main.json": named("Main", sketch.Series(
			sketch.New("Event", "stripeTrigger", 1, `{}`),
			sketch.New("Card", "trello", 1, `{}`).With(uses("trelloApi")).ErrorOutput(), sketch.NoOp("Made"),
		).Branch("Card", 1, sketch.NoOp("Missed"))),
		"main.test.yaml": `
cases:
  - name: each item goes its way
    input: {items: [{n: 1}, {n: 2}]}
    answers: {Card: [{body: {id: c1}}, {status: 400, body: no such list}]}
    expect: {items: {Made: [{id: c1}], Missed: [{n: 2}]}}
`,
	}.test(t, 0)
}

func TestACallWithNoAnswerFailsItsCaseHoweverItIsHandled(t *testing.T) {
	t.Parallel()
	folder{
		"main.json":      named("Main", hooked(post("First"), post("Second").ErrorOutput(), post("Third"))),
		"main.test.yaml": `cases: [{name: forgetful, answers: {First: ok, Third: ok}}]`,
	}.test(t, 1).shows("FAIL forgetful (main.test.yaml:1)", `the node "Second" made a call for which the case has no answer: POST https://api.example/second`, "0 passed, 1 failed").lacks("Third")
}

func TestWebhooksCheckTheirCallers(t *testing.T) {
	t.Parallel()
	guarded := func(scheme, credentialType string) string {
		hook := sketch.New("In", "webhook", 2, `{"httpMethod":"POST","path":"orders/:id","responseMode":"lastNode","authentication":"`+scheme+`"}`)
		return named(scheme, sketch.Series(hook.With(uses(credentialType))))
	}
	folder{
		"key.json": guarded("headerAuth", "httpHeaderAuth"), "login.json": guarded("basicAuth", "httpBasicAuth"), "token.json": guarded("jwtAuth", "jwtAuth"),
		"form.txt": "name=Zo%C3%AB",
		"all.test.yaml": `
input: {path: orders/7}
cases:
  - {name: a key, workflow: key.json, input: {query: {a: b}}, expect: {response: {status: 200, body: {params: {id: "7"}, query: {a: b}}}}}
  - {name: a wrong key, workflow: headerAuth, input: {headers: {X-Api-Key: wrong}}, expect: {outcome: refused, response: 403}}
  - {name: a login, workflow: basicAuth, input: {file: form.txt, headers: {Content-Type: application/x-www-form-urlencoded}}, expect: {items: [{body: {name: Zoë}}]}}
  - {name: no login, workflow: basicAuth, input: {headers: {Authorization: ""}}, expect: {outcome: refused, response: 401}}
  - {name: a token, workflow: jwtAuth, input: {claims: {sub: ann}}, expect: {items: [{jwtPayload: {sub: ann}}]}}
  - {name: an old token, workflow: jwtAuth, input: {claims: {exp: 1000}}, expect: {outcome: refused, response: 403}}
  - {name: broken JSON, workflow: jwtAuth, input: {raw: "{", headers: {Content-Type: application/json}}, expect: {outcome: refused, response: 422}}
  - {name: another method, workflow: jwtAuth, input: {method: get}, expect: {outcome: refused, response: 404}}
  - name: a signature, as in the second case of RFC 4231
    workflow: jwtAuth
    input: {raw: "for nothing?", signature: {header: X-Sum, secret: Jefe, before: "what do ya want ", prefix: v1=}}
    expect: {items: [{headers: {x-sum: v1=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843}}]}
`,
	}.test(t, 0).shows("9 passed")
}

func TestResumeURLs(t *testing.T) {
	t.Parallel()
	wait := func(name string) sketch.Node {
		return sketch.New(name, "wait", 1.1, `{"resume":"webhook","httpMethod":"POST","limitWaitTime":true,"resumeAmount":1,"resumeUnit":"days"}`)
	}
	files := folder{
		"main.json":  named("Main", hooked(wait("One"), sketch.Call("Child", "Child", "once"))),
		"child.json": named("Child", sketch.Series(sketch.Called(), sketch.New("Two", "wait", 1.1, `{"resume":"webhook","options":{"webhookSuffix":"done"}}`))),
		"main.test.yaml": `
cases:
  - name: both are called
    resume: [{node: Two, query: {n: 2}}, {after: 1h, body: {n: 1}}]
    expect: {items: {One: [{body: {n: 1}}], Child: [{query: {n: "2"}}]}, resumed: [200, 200]}
  - name: too late
    resume: {after: 2d}
    expect: {outcome: waiting, resumed: [409]}
`,
	}
	files.test(t, 0).shows("2 passed")
	files["main.test.yaml"] = `cases: [{name: one too many, resume: [{}, {}, {}]}, {name: none}]`
	files.test(t, 1).shows("line 1: resume: no execution waited for this call", `expected "success", got "waiting"`, "It still waits")
}

func TestPoliciesHoldForSubWorkflowsAndSchedules(t *testing.T) {
	t.Parallel()
	folder{
		"main.json": named("Main", sketch.Series(
			sketch.New("Hourly", "scheduleTrigger", 1.2, `{"rule":{"interval":[{"field":"hours"}]}}`),
			sketch.Code("Three", `const data = $getWorkflowStaticData('global'); data.runs = 1; return [1, 2, 3].map(n => ({n}))`),
			post("Paced"),
			sketch.New("Start", "executeWorkflow", 1.1, `{"workflowId":{"value":"Child"},"mode":"each","options":{"waitForSubWorkflow":false}}`),
		)),
		"child.json": named("Child", sketch.Series(sketch.Called(), sketch.Wait("Pause", 3600), post("Send"))),
		"policies.yaml": `
rules:
  - {name: alone, match: {workflow: Child}, executions: {concurrency: 1}}
  - {name: slow, match: {node: Paced}, rate: 1/10s}
`,
		"main.test.yaml": `
cases:
  - name: one after another
    answers: {"*": ok}
    expect:
      items: {Hourly: [{Year: "2026"}]}
      calls:
        Paced: [{item: 0, after: 0s}, {item: 1, after: 10s}, {item: 2, after: 21s}]
        Child/Send: [{after: 1h0m21s}, {after: 2h0m21s}, {after: 3h0m21s}]
`,
	}.test(t, 0)
}

func TestADifferenceNamesItsLineAndItsPlace(t *testing.T) {
	t.Parallel()
	files := folder{
		"main.json": named("Main", hooked(post("Send").Retrying(2, 1000), sketch.Code("Chance", `return [{...$json, luck: Math.random(), long: 'a'.repeat(200) + 'b'}]`))),
		"main.test.yaml": `cases:
  - name: "wrong <\e[2J>"
    answers: {Send: [503, {body: {order: {total: "80", lines: [1, 2]}}}]}
    expect:
      calls: {Send: 1}
      items:
        - order: {total: 80, lines: [1], note: hello}
          luck: 2
          long: ` + strings.Repeat("a", 201) + `
  - {name: right, answers: {Send: ok}}
`,
	}
	dir := files.write(t)
	first := belay(t, dir, 1, "test", "--junit", "out/report.xml").shows(
		"FAIL wrong < [2J> (main.test.yaml:2)",
		"line 5: calls.Send: expected 1, got 2: Send ×2",
		`line 7: items[0].order.total: expected 80, got "80"`,
		"items[0].order.lines: expected 1, got 2: [1,2]",
		`items[0].order.note: expected "hello", got nothing`,
		"items[0].luck: expected 2, got 0.",
		`items[0].long: expected "…aaa`, `aab"`,
		"0s Send POST https://api.example/send 503", "1s Send POST https://api.example/send 200",
		`It succeeded, and its last node was "Chance".`, "ok right", "1 passed, 1 failed")
	if second := files.test(t, 1); second.text != first.text {
		t.Errorf("the output differs from run to run:\n%s%s", first.text, second.text)
	}

	var report struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Line    int    `xml:"line,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	encoded, _ := os.ReadFile(filepath.Join(dir, "out", "report.xml"))
	if err := xml.Unmarshal(encoded, &report); err != nil || report.Tests != 2 || report.Failures != 1 || len(report.Cases) != 2 ||
		report.Cases[0].Line != 2 || !strings.Contains(report.Cases[0].Failure, "expected 80") || report.Cases[1].Failure != "" {
		t.Errorf("%v:\n%s", err, encoded)
	}
}

func TestWhatIsNotInTheFolderIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	for second, want := range map[string]string{
		"answers: {Sned: ok}":                 `"Sned" is neither a node`,
		"expect: {calls: {Sned: 0}}":          `"Sned" is neither a node`,
		"expect: {items: {Sned: 0}}":          `no workflow in the folder has a node "Sned"`,
		"workflow: Mian":                      `no export beside the case file holds the workflow "Mian"; these could not be read: broken.json`,
		"workflow: Orphan":                    `no export beside the case file holds the workflow with the id "Gone"`,
		"trigger: Send":                       `the workflow "Main" has no trigger "Send"`,
		"credentials: {Other: {}}":            `the credential "Other": no node in the folder uses it`,
		"credentials: {slackApi: {token: a}}": `the credential "slackApi": credential type slackApi has no field "token"`,
		"input: {file: gone.txt}":             "file: open gone.txt",
	} {
		folder{
			"main.json": named("Main", hooked(post("Send"), slack("Tell", "Hi"))), "orphan.json": named("Orphan", hooked().HandledBy("Gone")), "broken.json": "{",
			"main.test.yaml": "cases:\n  - name: first\n  - name: second\n    " + second,
		}.test(t, 2).shows("main.test.yaml: line 4: " + want).lacks("first")
	}
	folder{"main.json": named("Main", hooked())}.test(t, 2).shows("no file of cases")
	folder{"main.json": named("Main", hooked()), "a.test.yml": "cases: [{name: a}]", "policies.yaml": "rules: 1"}.test(t, 2).shows("policies.yaml: line 1")
}

func TestAFileFromWindowsIsRead(t *testing.T) {
	t.Parallel()
	text := strings.ReplaceAll("cases:\n  - name: Zoë\n    input:\n      raw: |\n        a\n        b\n    expect: {items: [{body: \"a\\nb\\n\"}]}\n", "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	folder{"main.json": named("Main", hooked()), "a.test.yaml": "\uFEFF" + text, "B.TEST.YML": wide}.test(t, 0).shows("ok Zoë", "ok Zoë", "2 passed")
}

func TestAScriptThatNeverEndsIsGivenUp(t *testing.T) {
	t.Parallel()
	folder{
		"main.json":      named("Main", hooked(sketch.Code("Spin", `for (;;) {}`))),
		"main.test.yaml": `cases: [{name: first}, {name: second}]`,
	}.test(t, 1, "--timeout", "1s").shows("FAIL first", "still busy after 1s", "skip second", "1 failed, 1 skipped")
}
