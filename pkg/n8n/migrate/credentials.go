package migrate

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/nodetype"
)

// Credentials are those that one side holds. Nil means that it was not asked, or would not say.
type Credentials []n8n.Credential

// HeldBy lists Belay's credentials.
func HeldBy(ctx context.Context, belay *client.Client) (Credentials, error) {
	held := Credentials{}
	for c, err := range belay.Credentials(ctx) {
		if err != nil {
			return nil, fmt.Errorf("listing Belay's credentials: %w", err)
		}
		held = append(held, n8n.Credential{ID: c.ID, Name: c.Name, Type: c.Type})
	}
	return held, nil
}

// heldByN8n gives nil unless the key is an owner's or an admin's, since no other may list them.
func heldByN8n(ctx context.Context, from *n8n.Client) Credentials {
	held := Credentials{}
	for c, err := range from.Credentials(ctx) {
		if err != nil {
			return nil
		}
		held = append(held, c)
	}
	return held
}

// credentialsOf yields the credentials that a node names, in the order of their types.
func credentialsOf(n *workflow.Node) iter.Seq[n8n.Credential] {
	return func(yield func(n8n.Credential) bool) {
		for _, credentialType := range slices.Sorted(maps.Keys(n.Credentials)) {
			ref := n.Credentials[credentialType]
			if !yield(n8n.Credential{ID: ref.ID, Name: ref.Name, Type: credentialType}) {
				return
			}
		}
	}
}

func (held Credentials) has(wanted n8n.Credential) bool {
	return slices.ContainsFunc(held, func(c n8n.Credential) bool {
		return c.Type == wanted.Type && (c.ID == wanted.ID || c.Name == wanted.Name)
	})
}

// missing returns those of a node's credentials that are known not to be held.
func (held Credentials) missing(n *workflow.Node) []n8n.Credential {
	if held == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Collect(credentialsOf(n)), held.has)
}

// leavesToN8n reports whether n8n makes a call even when Belay runs the caller: the node is
// delegated, or serves an agent that goes to n8n whole because Belay lacks a credential.
func (held Credentials) leavesToN8n(c call) bool {
	if c.node == nil || c.from.Verdict == CannotRun {
		return false
	}
	served := slices.Clone(c.node.Serves)
	for i := 0; i < len(served); i++ {
		if held.missing(served[i]) != nil || slices.ContainsFunc(served[i].Attachments, held.takesAgentAlong) {
			return true
		}
		served = append(served, slices.DeleteFunc(slices.Clone(served[i].Serves), func(n *workflow.Node) bool { return slices.Contains(served, n) })...)
	}
	return c.from.plan.RunsInN8n(c.node)
}

// takesAgentAlong is false for an ordinary tool, which is delegated by itself.
func (held Credentials) takesAgentAlong(a workflow.Attachment) bool {
	goesAlone := a.Kind == string(node.AsTool) && nodetype.Name(a.Node) != "mcpClientTool"
	return !goesAlone && !a.Node.Disabled && held.missing(a.Node) != nil
}

// guards reports whether a node's credential checks the callers of Belay's own webhook, which n8n cannot do for it.
func guards(n *engine.Node) bool {
	return n.Program.Trigger != node.NoTrigger || n.Program.Webhook != nil
}

// usesInBelay is false for a node that n8n runs, and for a webhook that names a credential and asks for none.
func (e *Entry) usesInBelay(n *engine.Node) bool {
	method := n.Parameters.Text("authentication") + n.Parameters.Text("incomingAuthentication")
	authenticates := method != "" && method != "none"
	return !e.plan.RunsInN8n(n.Node) && (!guards(n) || authenticates)
}

// checkCredentials refuses a workflow whose credential Belay lacks, unless its node may be left to n8n.
func (e *Entry) checkCredentials(held Credentials, mayDelegate bool) error {
	for _, n := range e.nodes() {
		missing := held.missing(n.Node)
		if missing == nil || !e.usesInBelay(n) || mayDelegate && !guards(n) {
			continue
		}
		advice := "import it, or leave the node to n8n with --n8n-credentials"
		if guards(n) {
			advice = "import it"
		}
		return fmt.Errorf("node %q of %q needs the %s credential %q, which Belay lacks; %s", n.Name, e.Name, missing[0].Type, missing[0].Name, advice)
	}
	return nil
}

func (e *Entry) noteCredentials(n *engine.Node, in *instance) {
	if e.plan.RunsInN8n(n.Node) {
		for _, c := range in.inN8n.missing(n.Node) {
			e.differs("credential", n.Name, "it is left to n8n, which does not have the %s credential %q", c.Type, c.Name)
		}
	}
	if !e.usesInBelay(n) {
		return
	}
	for c := range credentialsOf(n.Node) {
		switch {
		case in.inBelay == nil:
			e.differs("credential", n.Name, "it needs the %s credential %q, which must be imported into Belay", c.Type, c.Name)
		case !in.inBelay.has(c):
			e.differs("credential", n.Name, "it needs the %s credential %q, which Belay lacks", c.Type, c.Name)
		}
		if others := e.otherRenewers(c, in); others != nil {
			e.differs("oauth2", n.Name, "Belay would renew the token of credential %q, and so would n8n, for %s. "+
				"A provider that replaces the refresh token on each use then ends the grant; connect a second credential for one side", c.Name, strings.Join(others, ", "))
		}
	}
}

// otherRenewers names the workflows for which n8n would go on using a credential whose token Belay renews.
func (e *Entry) otherRenewers(c n8n.Credential, in *instance) (names []string) {
	known, _ := credential.TypeNamed(c.Type)
	if _, renews := known.Field("accessTokenUrl"); !renews {
		return nil
	}
	for _, other := range in.all {
		if other.workflow == nil || !other.Active && other != e {
			continue
		}
		leaves := other == e && (e.startsItself() || !e.Active)
		usesIt := func(n *workflow.Node) bool {
			return !n.Disabled && Credentials(slices.Collect(credentialsOf(n))).has(c) && (!leaves || e.plan.RunsInN8n(n))
		}
		if slices.ContainsFunc(other.workflow.Nodes, usesIt) {
			names = append(names, strconv.Quote(other.Name))
		}
	}
	return names
}
