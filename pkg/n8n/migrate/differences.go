package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// Difference is something that would behave differently after the switch.
type Difference struct {
	// Kind is a name that scripts can rely on. docs/migration.md lists them.
	Kind string `json:"kind"`
	Node string `json:"node,omitempty"`
	What string `json:"what"`
}

// The most that n8n honours of Retry On Fail.
const (
	mostTries   = 5
	longestWait = 5 * time.Second
)

var readsVariable = regexp.MustCompile(`\$(?:vars|env)\b`)

func (e *Entry) differs(kind, nodeName, format string, args ...any) {
	e.Differences = append(e.Differences, Difference{kind, nodeName, fmt.Sprintf(format, args...)})
}

func (e *Entry) noteDifferences(in *instance, after outlook) {
	if e.Verdict == CannotRun {
		return
	}
	source := e.original.Source
	if e.waiting > 0 {
		e.differs("waiting", "", "executions waiting in n8n: %d. They stay there, so keep n8n running until they end", e.waiting)
	}
	if active := source.Text("activeVersionId"); active != "" && active != source.Text("versionId") {
		e.differs("draft", "", "n8n has changes that are not published; Belay gets the published version")
	}
	if err := after.checkCallers(e); err != nil && e.isToSwitch() {
		e.differs("caller", "", "it cannot be switched: %v", err)
	}
	if err := e.checkCalled(in.inBelay); err != nil {
		e.differs("caller", "", "%v", err)
	}
	if err := e.checkStaticData(e.workflow.Source); err != nil {
		e.differs("static-data", "", "%v", err)
	}
	for _, n := range e.nodes() {
		e.noteTrigger(n)
		e.noteBehaviour(n, in)
		if nodetype.Is(n.Node, "removeDuplicates") && n.Parameters.Text("operation") == "removeItemsSeenInPreviousExecutions" {
			e.differs("deduplication", n.Name, "n8n's API does not give the keys that it has seen, so each passes once more")
		}
		if n.Type == nodetype.AI+"memoryBufferWindow" && n.IsSubNode() {
			e.differs("memory", n.Name, "the conversations that n8n holds in it are not copied, so each session starts afresh")
		}
	}
}

// noteBehaviour notes what lasts beyond the switch.
func (e *Entry) noteBehaviour(n *engine.Node, in *instance) {
	e.noteRetries(n)
	e.noteCredentials(n, in)
	e.noteMentions(n)
	if n.Type != workflow.StickyNote && readsVariable.MatchString(item.JSON(n.Parameters)) {
		e.differs("variables", n.Name, "it reads $vars or $env, whose values are not copied; set them in Belay")
	}
}

// checkStaticData refuses an export whose scripts could not save what they start with.
func (e *Entry) checkStaticData(export *item.Object) error {
	size := len(item.JSON(export.Get("staticData")))
	usesIt := slices.ContainsFunc(e.nodes(), func(n *engine.Node) bool { return n.Program.Script.UsesStaticData })
	if !usesIt || size <= workflow.MaxStaticData {
		return nil
	}
	const message = "the static data of %q is %d KiB, past Belay's limit of %d KiB, so a script that changes it would fail; have it drop old entries in n8n first"
	return fmt.Errorf(message, e.Name, size>>10, workflow.MaxStaticData>>10)
}

func (e *Entry) noteTrigger(n *engine.Node) {
	switch trigger := n.Program.Trigger; {
	case trigger != node.NoTrigger && n.Program.Delegated:
		e.differs("forwarded", n.Name, "it stays in n8n, in a workflow that forwards its events to Belay")
	case trigger == node.OnWebhook:
		e.differs("webhook", n.Name, "callers of /webhook/%s must reach Belay instead of n8n", n.Program.Webhook.Path)
	case trigger == node.OnSchedule && e.plan.Settings.Timezone == nil:
		e.differs("timezone", n.Name, "the workflow sets no time zone, so give Belay the GENERIC_TIMEZONE that n8n has")
	}
}

func (e *Entry) noteRetries(n *engine.Node) {
	if n.Retry.Tries > mostTries {
		e.differs("retry", n.Name, "n8n stopped at %d tries, and Belay makes all %d", mostTries, n.Retry.Tries)
	}
	if n.Retry.Wait > longestWait {
		e.differs("retry", n.Name, "n8n waited %s between tries, and Belay waits the whole %s", longestWait, n.Retry.Wait)
	}
	if !n.Retry.Enabled() && n.Program.Retry.Enabled() && item.At(n.Parameters, "options", "retry") != nil {
		e.differs("retry", n.Name, "n8n ignored options.retry, and Belay makes up to %d tries", n.Program.Retry.Tries)
	}
}
