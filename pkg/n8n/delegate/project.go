package delegate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/n8n"
)

// create puts a blueprint's workflow in the project of its original, where the node's
// credentials, Data Tables and sub-workflows are. Without one it goes to the key's own.
func (d *Delegator) create(ctx context.Context, b *blueprint) (string, error) {
	original, err := d.api.Workflow(ctx, b.workflow.ID)
	if err != nil && !isRefusal(err) {
		return "", fmt.Errorf("asking n8n for the workflow's project: %w", err)
	}
	project := original.ProjectID()
	id, err := d.createIn(ctx, b, project)
	if project != "" && isRefusal(err) {
		refusal := err
		if id, err = d.createIn(ctx, b, ""); err == nil {
			slog.Warn("n8n did not let Belay into a workflow's project, so it uses the API key's own", "workflow", b.workflow.Name, "error", refusal)
		}
	}
	return id, err
}

func isRefusal(err error) bool {
	return errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrForbidden) || errors.Is(err, client.ErrInvalid)
}

func (d *Delegator) createIn(ctx context.Context, b *blueprint, project string) (string, error) {
	access, err := d.access(ctx, project)
	if err != nil {
		return "", fmt.Errorf("creating Belay's credential in n8n: %w", err)
	}
	d.created.Store(true)
	created, err := d.api.CreateWorkflow(ctx, n8n.InProject(d.build(b, access), project))
	if err != nil {
		return "", fmt.Errorf("creating its %s in n8n: %w", b.role, err)
	}
	d.tag(ctx, created, b.role)
	return created.ID, nil
}

// access returns the credential that holds the token for a project, or for the key's own if that is "". Not every
// n8n can delete one, so it is looked for first; a key that may not list them gets one for each process.
func (d *Delegator) access(ctx context.Context, project string) (n8n.Credential, error) {
	d.creating.Lock()
	defer d.creating.Unlock()
	name := accessName(d.token)
	for credential, err := range d.api.Credentials(ctx) {
		// Only an owner or an admin can list them, and their own workflows may use any.
		if err == nil && credential.Name == name && credential.Type == accessType && (project == "" || credential.IsIn(project)) {
			return credential, nil
		}
		if made, ok := d.credentials[project]; err != nil && ok {
			return made, nil
		}
	}
	made, err := d.api.CreateCredential(ctx, n8n.InProject(n8n.NewCredential(name, accessType, object("name", tokenHeader, "value", d.token)), project))
	if err == nil {
		d.credentials[project] = made
	}
	return made, err
}

func accessName(token string) string { return "Belay token " + digest(token)[:installationLength] }
