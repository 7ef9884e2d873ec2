package delegate

import (
	"fmt"
	"regexp"
	"slices"
	"unicode/utf16"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/n8n"
)

// role is what one of Belay's workflows in n8n is for.
type role string

const (
	helperRole    role = "helper"
	forwarderRole role = "forwarder"
)

// The lengths of a mark's parts, in hexadecimal digits.
const (
	installationLength = 10
	digestLength       = 20
	slotLength         = 8
)

// accessType is the type of the credential that holds the token.
const accessType = "httpHeaderAuth"

// blueprint is a workflow that Belay needs in n8n, without what only an installation knows.
type blueprint struct {
	role       role
	workflow   *workflow.Workflow
	node       *workflow.Node
	definition *item.Object
	// slot is the same for every version of the node, and content for those that n8n would run alike.
	slot, content string
	// remembers is true if n8n keeps a memory under the id of its workflow.
	remembers bool
}

func newBlueprint(r role, w *workflow.Workflow, n *workflow.Node, c *canvas) blueprint {
	definition := c.definition()
	return blueprint{role: r, workflow: w, node: n, definition: definition, slot: digest(w.ID, n.Name), content: digest(w.ID, item.JSON(definition))}
}

// digestOf tells a blueprint's workflow from the installation's others. It starts with that of the slot.
func (d *Delegator) digestOf(b *blueprint) string {
	parts := []string{b.content, d.token}
	if b.role == forwarderRole {
		parts = append(parts, d.catalog.PublicURL())
	}
	return b.slot[:slotLength] + digest(parts...)[slotLength:]
}

// pathOf is the path of a helper's webhook.
func (d *Delegator) pathOf(b *blueprint) string {
	return "belay-" + d.installation + "-" + d.digestOf(b)
}

// markStart begins the mark of all that this installation creates.
func (d *Delegator) markStart() string { return "[" + d.installation + "-" }

// nameOf stays within the 128 UTF-16 units that n8n allows.
func (d *Delegator) nameOf(b *blueprint) string {
	const room = 36
	return fmt.Sprintf("Belay %s: %s / %s %s%s]", b.role, shortened(b.workflow.Name, room), shortened(b.node.Name, room), d.markStart(), d.digestOf(b))
}

func shortened(text string, units int) string {
	for at, character := range text {
		if units -= utf16.RuneLen(character); units < 0 {
			return text[:at]
		}
	}
	return text
}

var ownName = regexp.MustCompile(`(?s)^Belay (helper|forwarder): .* \[([0-9a-f]+)-([0-9a-f]{20})\]$`)

// IsOwnName reports whether a workflow in n8n is named like a helper or a forwarder, of any installation.
func IsOwnName(name string) bool { return ownName.MatchString(name) }

// owned is a workflow in n8n that this installation created.
type owned struct {
	n8n.Workflow
	role   role
	digest string
}

// recognize needs the mark both at the end of the name and in Belay's note, so
// that neither a copy, which n8n renames, nor a namesake passes for Belay's own.
func (d *Delegator) recognize(w n8n.Workflow) (owned, bool) {
	name := ownName.FindStringSubmatch(w.Name)
	if name == nil || name[2] != d.installation {
		return owned{}, false
	}
	marked := slices.ContainsFunc(item.AsArray(w.Source.Get("nodes")), func(n item.Value) bool {
		return item.AsObject(n).Text("name") == noteNode && item.AsObject(n).Text("notes") == name[2]+"-"+name[3]
	})
	return owned{w, role(name[1]), name[3]}, marked
}

// build fills in a blueprint.
func (d *Delegator) build(b *blueprint, access n8n.Credential) *item.Object {
	nodes := slices.Clone(item.AsArray(b.definition.Get("nodes")))
	for i, element := range nodes {
		n := item.AsObject(element).Clone()
		parameters := item.AsObject(n.Get("parameters")).Clone()
		credentials := item.NewObject(1).Set(accessType, object("id", access.ID, "name", access.Name))
		switch n.Text("name") {
		case noteNode:
			n.SetText("notes", d.installation+"-"+d.digestOf(b))
		case callNode:
			n.Set("credentials", credentials).Set("parameters", parameters.SetText("path", d.pathOf(b)))
		case deliverNode:
			n.Set("credentials", credentials).Set("parameters", parameters.SetText("url", d.catalog.PublicURL()+"/webhook/"+ingressPath(b)))
		}
		nodes[i] = n
	}
	return b.definition.Clone().SetText("name", d.nameOf(b)).Set("nodes", nodes)
}
