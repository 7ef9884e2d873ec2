package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// Import stores credentials under their own ids; one without an id goes by its
// name and type. It skips the types that no node here uses, and leaves out the fields that it
// does not know. With dryRun, or if any change has a Problem, it stores nothing.
func (c *Catalog) Import(ctx context.Context, exports []credential.Exported, dryRun bool) ([]*Change, error) {
	exports = slices.Clone(exports)
	changes, names := make([]*Change, len(exports)), map[string]string{}
	for i := range exports {
		change := c.stageCredential(&exports[i])
		if other, taken := names[change.ID]; taken && change.Action != Skipped {
			change.Problem = fmt.Errorf("credential %q has the same id, %s", other, change.ID)
		}
		changes[i], names[change.ID] = change, change.Name
	}
	if dryRun || slices.ContainsFunc(changes, func(change *Change) bool { return change.Problem != nil }) {
		return changes, nil
	}
	for i, change := range changes {
		if change.Action == Created || change.Action == Updated {
			if _, err := c.SaveCredential(ctx, change.ID, change.Name, exports[i].Type, exports[i].Data); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// stageCredential also fits the export's fields to its type.
func (c *Catalog) stageCredential(export *credential.Exported) *Change {
	change := &Change{ID: export.ID, Name: export.Name, Action: Created}
	if _, known := credential.TypeNamed(export.Type); !known {
		change.Action, change.Notes = Skipped, []string{fmt.Sprintf("no node here uses the type %s", export.Type)}
		return change
	}
	export.Data, change.Notes = credential.Adopt(export.Type, export.Data)
	if err := node.CheckExpressions(export.Data); err != nil {
		change.Notes = append(change.Notes, err.Error()+", so the nodes that use it are delegated to n8n, and fail without one")
	}
	if export.ID == "" {
		namesake, err := c.find(workflow.CredentialRef{Name: export.Name}, export.Type)
		if change.ID = cmp.Or(namesake.GetId(), derivedID(export.Type+"\x00"+export.Name)); errors.Is(err, ErrConflict) {
			change.Problem = err
		}
	}
	change.Problem = cmp.Or(change.Problem, checkID("credential", change.ID), credential.Check(export.Type, export.Data))
	stored, err := c.StoredCredential(change.ID)
	if err != nil {
		return change
	}
	change.Action = Updated
	if isSpent(stored, export.Data) {
		change.Notes = append(change.Notes, "its tokens have been renewed since this export, and the newer ones stay")
	}
	if data, err := c.OpenCredential(stored); err == nil && stored.Name == export.Name && stored.Type == export.Type {
		given := withoutSpentTokens(stored, data, export.Data)
		if !given.Has(credential.TokenField) { // a token that Belay has fetched since is no difference
			data.Delete(credential.TokenField)
		}
		if item.Equal(data, given) {
			change.Action = Unchanged
		}
	}
	return change
}
