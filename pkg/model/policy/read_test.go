package policy_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// documented returns the example at the top of the manual.
func documented(t testing.TB) string {
	manual, err := os.ReadFile("../../../docs/policies.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	return example
}

func read(t *testing.T, source string) *policy.File {
	t.Helper()
	file, err := policy.Read([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func governing(rules policy.Rules) (text string) {
	for _, setting := range rules.Governing(true) {
		text += fmt.Sprintf("%s %s: %s\n", setting.Rule.Name, setting.Name, setting.Value)
	}
	return text
}

func TestTheDocumentedFileHoweverItIsSaved(t *testing.T) {
	const want = `charge-once idempotency: not safe to repeat; key {{ $json.orderId }}, remembered for 30d
payments retry: 8 tries on transient, 409; delay 2s, times 2 up to 10m, jitter 0.5
payments rate: 50/s
payments concurrency: 20
payments breaker: opens for 30s after 5 failures in a row on transient; calls fail meanwhile
`
	source := documented(t)
	for _, saved := range []string{source, "\uFEFF" + strings.ReplaceAll(source, "\n", "\r\n"), "---\n" + source + "...\n"} {
		rules := read(t, saved).At(policy.Place{WorkflowName: "Orders", Node: "Charge card", Type: "n8n-nodes-base.httpRequest"})
		if got := governing(rules.Calling("API.payments.example:443")); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestTheFirstRuleGovernsAndLimitsAddUp(t *testing.T) {
	file := read(t, `rules:
- {name: a, match: {node: "Get [1]*"}, retry: &once {tries: 1}, rate: 1/s}
- {name: b, match: {workflow: "*"}, retry: *once, rate: 100/15m, queue: slow}`)
	const want = "a retry: 1 try\na rate: 1/s\nb rate: 100/15m\nb queue: slow\n"
	if got := governing(file.At(policy.Place{Node: "Get [1] a/b"})); got != want || file.WorkflowQueue("id", "") != "slow" {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHosts(t *testing.T) {
	for pair, want := range map[string]bool{
		"a.com a.com:443": true, "a.com a.com.:80": true, "a.com:80 a.com:443": false, "a.com ba.com:443": false, "a.com a.com.b.org:443": false,
		"*.a.com x.y.a.com:443": true, "*.a.com a.com:443": false, "a*a a:1": false, "::1 [::1]:80": true, "[::1]:80 [::1]:80": true, "* ": false,
	} {
		if pattern, host, _ := strings.Cut(pair, " "); policy.MatchesHost([]string{pattern}, host) != want {
			t.Errorf("%s: want %t", pair, want)
		}
	}
}

func TestAMistakeIsRefusedWithItsLine(t *testing.T) {
	const start = "rules:\n- name: a\n  match: {node: A}\n"
	for rest, want := range map[string]string{
		"":                                   `line 2: rule "a" sets nothing`,
		"  retry:\n    trys: 3":              `line 5: retry has no key "trys"`,
		"  retry: {tries: 0}":                "line 4: tries must be a whole number",
		"  retry: {delay: 5}":                `line 4: delay: "5" is not a duration`,
		"  retry: {delay: 999999999d}":       "line 4: delay:",
		"  retry: {jitter: .nan}":            "line 4: jitter must be a number",
		"  retry: {on: [transiant]}":         "line 4: on takes a status",
		"  retry: {delay: 1m, maxDelay: 1s}": "line 4: maxDelay is shorter",
		"  retry:":                           "line 4: retry must be a mapping",
		"  rate: 50":                         `line 4: rate: "50" is not a rate`,
		"  rate: 1/s\n  rate: 2/s":           "line 5: rate is given twice",
		"  breaker: {}":                      "line 4: a breaker guards a service",
		"  deduplicate: {{ $json.id }}":      "line 4: deduplicate must be one expression in quotes",
		"  deduplicate: a-{{ $json.id }}":    "line 4: deduplicate must be one expression",
		"  idempotency: {header: a b}":       "line 4: header must be",
		"  idempotency: {scope: a}":          "line 4: scope is about a business key",
		"  tokens: 1000":                     "line 4: tokens are counted for a whole execution",
		"  tokens: 0":                        "line 4: tokens must be a whole number",
		"  approval: maybe":                  "line 4: approval must be true or false",
		"  approval: {within: 4}":            `line 4: within: "4" is not a duration`,
		"  approval: true\n- {name: b, match: {workflow: B}, approval: true}": "line 5: approval is asked before a tool runs",
		"  queue: a.b":                             "line 4: queue must be 1 to 64",
		"  queue: a\n---\nrules: []":               "line 5: the file holds more than one",
		"  queue: a\n\trate: 1/s":                  "line 5: this is not valid YAML",
		"  queue: a\n" + start[7:] + "  queue: b":  `line 5: the rule in line 2 is also named "a"`,
		"  queue: a\n- match: {host: 'http://a/'}": "line 5: host:",
	} {
		if _, err := policy.Read([]byte(start + rest)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", rest, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{documented(f), "", "rules:", "rules: &a [*a]", "rules: [&a {match: *a}]", "{[]: 1}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		file, err := policy.Read(source)
		if err != nil {
			if mistake, ok := errors.AsType[*yamlfile.Mistake](err); !ok || mistake.Line < 1 {
				t.Fatalf("%v names no line", err)
			}
			return
		}
		for _, rule := range file.Rules {
			if rule.Name == "" || rule.Settings() == nil && rule.Match.Hosts == nil {
				t.Fatalf("an unusable rule was taken: %+v", rule)
			}
		}
	})
}

func TestTruthValuesInAnySpelling(t *testing.T) {
	for word, want := range map[string]bool{"TRUE": true, "True": true, `"true"`: true, "yes": true, "FALSE": false, "Off": false} {
		if got := read(t, "rules:\n- {name: a, match: {node: N}, idempotency: {safe: "+word+"}}").Rules[0].Idempotency.Safe; got != want {
			t.Errorf("safe: %s gave %v", word, got)
		}
	}
}

func TestAFileInAnotherCharsetIsStoredAsUTF8(t *testing.T) {
	const source = "rules:\n- {name: a, match: {node: Prüfen}, concurrency: 1}"
	var wide strings.Builder
	for _, r := range source {
		wide.Write([]byte{byte(r), 0})
	}
	for _, saved := range []string{strings.Replace(source, "ü", "\xFC", 1), "\xFF\xFE" + wide.String()} {
		if got := read(t, saved).Source; got != source {
			t.Errorf("got %q", got)
		}
	}
}
