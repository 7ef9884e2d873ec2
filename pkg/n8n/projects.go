package n8n

import (
	"slices"

	"github.com/belay-engine/belay/pkg/model/item"
)

// InProject has a new workflow or credential created in a project. With no id it goes to the personal project of the key's owner.
func InProject(definition *item.Object, projectID string) *item.Object {
	if projectID == "" {
		return definition
	}
	return definition.Clone().SetText("projectId", projectID)
}

// ProjectID returns the id of the project that owns the workflow, or "" if n8n has not said.
func (w Workflow) ProjectID() string {
	for _, share := range item.AsArray(w.Source.Get("shared")) {
		if item.AsObject(share).Text("role") == "workflow:owner" {
			return item.AsObject(share).Text("projectId")
		}
	}
	return ""
}

// Project is one that may use a credential.
type Project struct {
	ID string `json:"id"`
}

// IsIn reports whether a listed credential belongs to a project, or is shared with it.
func (c Credential) IsIn(projectID string) bool {
	return slices.Contains(c.Projects, Project{projectID})
}
