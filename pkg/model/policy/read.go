package policy

import (
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// FileName is what `belay apply` and `belay run` look for beside the exports.
const FileName = "policies.yaml"

// FileIn returns the path of a folder's policy file, under either spelling of its extension, or "".
func FileIn(folder fs.FS, folderPath string) string {
	for _, name := range []string{FileName, "policies.yml"} {
		if _, err := fs.Stat(folder, name); err == nil {
			return filepath.Join(folderPath, name)
		}
	}
	return ""
}

// The bounds on a file, which must fit in one entry of the catalog.
const (
	MaxFileBytes = 256 << 10
	maxRules     = 1000
	maxListed    = 200
)

// Read reads a policy file. It fails with the first mistake, as a *yamlfile.Mistake.
func Read(source []byte) (*File, error) {
	text, err := charset.Decode(source, "")
	if err != nil {
		return nil, yamlfile.Mistaken(1, "%v", err)
	}
	file := &File{Source: text}
	if len(file.Source) > MaxFileBytes {
		return nil, yamlfile.Mistaken(1, "the file is larger than the limit of %d KiB", MaxFileBytes>>10)
	}
	root, err := yamlfile.Parse(file.Source)
	if err != nil {
		return nil, err
	}
	r := &reader{}
	if root != nil {
		r.Fields(root, "the file", yamlfile.Fields{"rules": func(n *yaml.Node) { file.Rules = r.rules(n) }})
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return file, nil
}

func (r *reader) rules(list *yaml.Node) (rules Rules) {
	if !yamlfile.IsNull(list) && list.Kind != yaml.SequenceNode || len(list.Content) > maxRules {
		r.Refuse(list, "rules must be a list of at most %d rules, each starting with a dash", maxRules)
		return nil
	}
	lines := map[string]int{}
	for _, n := range list.Content {
		rule := r.rule(n)
		if line, taken := lines[rule.Name]; taken {
			r.Refuse(n, "the rule in line %d is also named %q", line, rule.Name)
		}
		lines[rule.Name], rules = rule.Line, append(rules, rule)
	}
	return rules
}

func (r *reader) rule(n *yaml.Node) *Rule {
	rule := &Rule{Line: n.Line}
	given := r.Fields(n, "a rule", yamlfile.Fields{
		"name":         func(n *yaml.Node) { rule.Name = r.name(n) },
		"match":        func(n *yaml.Node) { rule.Match = r.match(n) },
		"retry":        func(n *yaml.Node) { rule.Retry = r.retry(n) },
		"idempotency":  func(n *yaml.Node) { rule.Idempotency = r.idempotency(n) },
		"deduplicate":  func(n *yaml.Node) { rule.Deduplicate = r.key(n) },
		"rate":         func(n *yaml.Node) { rule.Rate = yamlfile.Parsed(&r.Reader, n, ParseRate) },
		"concurrency":  func(n *yaml.Node) { rule.Concurrency = r.count(n) },
		"breaker":      func(n *yaml.Node) { rule.Breaker = r.breaker(n) },
		"keepFailures": func(n *yaml.Node) { rule.Keep = yamlfile.Choice(&r.Reader, n, KeepUnconnected, KeepAll, KeepNone) },
		"events":       func(n *yaml.Node) { rule.Events = yamlfile.Choice(&r.Reader, n, AcceptEvents, RefuseEvents) },
		"queue":        func(n *yaml.Node) { rule.Queue = r.name(n) },
		"executions":   func(n *yaml.Node) { rule.Executions = r.executions(n) },
		"overlap": func(n *yaml.Node) {
			rule.Overlap = yamlfile.Choice(&r.Reader, n, AllowOverlap, SkipOverlap, QueueOverlap)
		},
		"share":    func(n *yaml.Node) { rule.Share = r.key(n) },
		"undo":     func(n *yaml.Node) { rule.Undo = r.undo(n) },
		"labels":   func(n *yaml.Node) { rule.Labels = r.labels(n) },
		"tokens":   func(n *yaml.Node) { rule.Tokens = r.tokens(n) },
		"approval": func(n *yaml.Node) { rule.Approval = r.approval(n) },
	})
	match := rule.Match
	switch {
	case rule.Name == "":
		r.Refuse(n, "the rule needs a name")
	case given["match"] == nil:
		r.Refuse(n, `rule %q needs a match; for all work, write match: {workflow: "*"}`, rule.Name)
	case len(given) == 2 && !rule.WatchesHosts():
		r.Refuse(n, "rule %q sets nothing", rule.Name)
	case rule.Breaker != nil && match.Hosts == nil && match.Credentials == nil && match.Types == nil:
		r.Refuse(given["breaker"], "a breaker guards a service, so its rule must match by host, credential or type")
	case rule.Queue != "" && match.Hosts != nil:
		r.Refuse(given["queue"], "a queue is chosen before a node's host is known, so its rule cannot match by host")
	case rule.Queue == "errors":
		r.Refuse(given["queue"], `the queue "errors" is kept for error workflows`)
	case rule.Events != "" && match.Hosts != nil:
		r.Refuse(given["events"], "a webhook calls no host, so a rule about events cannot match by host")
	case rule.Deduplicate != nil && match.Hosts != nil:
		r.Refuse(given["deduplicate"], "a webhook calls no host, so a rule that deduplicates cannot match by host")
	case rule.Idempotency != nil && rule.Idempotency.Key != nil && match.Nodes == nil && match.Types == nil:
		r.Refuse(given["idempotency"], "a business key is read from a node's items, so its rule must match by node or type")
	case rule.Executions != nil && match.narrowsWorkflow():
		r.Refuse(given["executions"], "executions belong to a workflow, so their rule can match by workflow only")
	case rule.Overlap != "" && match.Hosts != nil:
		r.Refuse(given["overlap"], "a schedule calls no host, so a rule about overlap cannot match by host")
	case rule.Share != nil && rule.Rate == nil && rule.Concurrency == 0:
		r.Refuse(given["share"], "share divides a limit, and the rule has no rate or concurrency")
	case rule.Undo != nil && (match.Nodes == nil || match.Hosts != nil):
		r.Refuse(given["undo"], "an undo takes back one node's writes, so its rule must match by node, and not by host")
	case rule.Labels != nil && match.Hosts != nil:
		r.Refuse(given["labels"], "labels are read from items, so their rule cannot match by host")
	case rule.Tokens > 0 && match.narrowsWorkflow():
		r.Refuse(given["tokens"], "tokens are counted for a whole execution, so their rule can match by workflow only")
	case rule.Approval != nil && (match.Nodes == nil && match.Types == nil || match.Hosts != nil):
		r.Refuse(given["approval"], "approval is asked before a tool runs, so its rule must match by node or type, and not by host")
	}
	return rule
}

func (r *reader) match(n *yaml.Node) (match Match) {
	given := r.Fields(n, "match", yamlfile.Fields{
		"workflow":   func(n *yaml.Node) { match.Workflows = listOf(r, n, r.Text) },
		"node":       func(n *yaml.Node) { match.Nodes = listOf(r, n, r.Text) },
		"type":       func(n *yaml.Node) { match.Types = listOf(r, n, r.Text) },
		"credential": func(n *yaml.Node) { match.Credentials = listOf(r, n, r.Text) },
		"host": func(n *yaml.Node) {
			match.Hosts = listOf(r, n, func(n *yaml.Node) string { return yamlfile.Parsed(&r.Reader, n, ParseHost) })
		},
	})
	if len(given) == 0 {
		r.Refuse(n, "match must name a workflow, a node, a type, a credential or a host")
	}
	return match
}

func (r *reader) retry(n *yaml.Node) *Retry {
	b := &Backoff{Factor: 2, Jitter: 0.5, On: Failures{Include: []string{Transient}}}
	retry := &Retry{Tries: 5, Wait: time.Second, Backoff: b}
	given := r.Fields(n, "retry", yamlfile.Fields{
		"tries":    func(n *yaml.Node) { retry.Tries = r.count(n) },
		"delay":    func(n *yaml.Node) { retry.Wait = yamlfile.Parsed(&r.Reader, n, ParseDuration) },
		"factor":   func(n *yaml.Node) { b.Factor = r.number(n, 1, 100) },
		"jitter":   func(n *yaml.Node) { b.Jitter = r.number(n, 0, 1) },
		"maxDelay": func(n *yaml.Node) { b.Longest = yamlfile.Parsed(&r.Reader, n, ParseDuration) },
		"budget":   func(n *yaml.Node) { b.Budget = yamlfile.Parsed(&r.Reader, n, ParseDuration) },
		"on":       func(n *yaml.Node) { b.On.Include = listOf(r, n, r.failure) },
		"except":   func(n *yaml.Node) { b.On.Except = listOf(r, n, r.failure) },
	})
	if b.Budget > 0 && given["tries"] == nil {
		retry.Tries = UntilBudget
	}
	switch {
	case b.Longest == 0:
		b.Longest = max(time.Hour, 2*retry.Wait)
	case b.Longest < retry.Wait && given["delay"] != nil:
		r.Refuse(given["maxDelay"], "maxDelay is shorter than delay")
	}
	if b.Budget > 0 && b.Budget < min(retry.Wait, b.Longest) {
		r.Refuse(given["budget"], "the budget is shorter than the first delay, so nothing would be retried")
	}
	return retry
}

func (r *reader) idempotency(n *yaml.Node) *Idempotency {
	settings := &Idempotency{Remember: DefaultRemember}
	given := r.Fields(n, "idempotency", yamlfile.Fields{
		"safe":        func(n *yaml.Node) { settings.Safe = r.Truth(n) },
		"header":      func(n *yaml.Node) { settings.Header = r.header(n) },
		"key":         func(n *yaml.Node) { settings.Key = r.key(n) },
		"scope":       func(n *yaml.Node) { settings.Scope = r.name(n) },
		"remember":    func(n *yaml.Node) { settings.Remember = yamlfile.Parsed(&r.Reader, n, ParseDuration) },
		"whenChanged": func(n *yaml.Node) { settings.ReuseChanged = yamlfile.Choice(&r.Reader, n, "fail", "reuse") == "reuse" },
	})
	for _, name := range []string{"scope", "remember", "whenChanged"} {
		if given[name] != nil && settings.Key == nil {
			r.Refuse(given[name], "%s is about a business key, and the rule has no key", name)
		}
	}
	return settings
}

func (r *reader) breaker(n *yaml.Node) *Breaker {
	breaker := &Breaker{Failures: 5, OpenFor: 30 * time.Second, On: Failures{Include: []string{Transient}}}
	r.Fields(n, "breaker", yamlfile.Fields{
		"failures": func(n *yaml.Node) { breaker.Failures = r.count(n) },
		"openFor":  func(n *yaml.Node) { breaker.OpenFor = yamlfile.Parsed(&r.Reader, n, ParseDuration) },
		"on":       func(n *yaml.Node) { breaker.On.Include = listOf(r, n, r.failure) },
		"except":   func(n *yaml.Node) { breaker.On.Except = listOf(r, n, r.failure) },
		"whenOpen": func(n *yaml.Node) { breaker.Wait = yamlfile.Choice(&r.Reader, n, "fail", "wait") == "wait" },
	})
	return breaker
}

func (r *reader) key(n *yaml.Node) Key { return listOf(r, n, r.expression) }

// expression takes no text around it: "order-{{ $json.id }}" would give every item that lacks an id the same key.
func (r *reader) expression(n *yaml.Node) Expression {
	source := strings.TrimSpace(strings.TrimPrefix(n.Value, "="))
	switch {
	case !strings.HasPrefix(source, "{{") || strings.LastIndex(source, "{{") != 0 || !strings.HasSuffix(source, "}}"):
		r.Refuse(n, `%s must be one expression in quotes, such as "{{ $json.orderId }}", or a list of them`, r.Field)
	case strings.Trim(source, "{} \t\n") == "":
		r.Refuse(n, "%s has an empty expression", r.Field)
	case strings.Contains(source, "$idempotencyKey"):
		r.Refuse(n, "%s cannot be made from $idempotencyKey", r.Field)
	}
	return Expression{source, n.Line}
}
