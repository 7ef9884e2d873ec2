package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

func (a *api) listVersions(r *http.Request) (client.Page[client.Version], error) {
	stored, err := a.Catalog.Workflow(r.PathValue("id"))
	if err != nil {
		return client.Page[client.Version]{}, err
	}
	newestFirst := slices.Clone(stored.Versions)
	slices.Reverse(newestFirst)
	return pageOf(r, newestFirst, func(v *pb.Version) client.Version { return versionRow(stored, v.Id) })
}

func (a *api) getVersion(r *http.Request) (client.Version, error) {
	stored, err := a.Catalog.Workflow(r.PathValue("id"))
	if err != nil {
		return client.Version{}, err
	}
	return a.versionBody(r.Context(), stored, r.PathValue("versionId"))
}

func versionRow(stored *pb.Workflow, versionID string) client.Version {
	row := client.Version{VersionID: versionID, WorkflowID: stored.Id, Active: versionID == stored.Published}
	if v := catalog.Listed(stored, versionID); v != nil {
		row.CreatedAt, row.UpdatedAt = view.Time(v.Created), view.Time(cmp.Or(v.Updated, v.Created))
		row.Authors, row.Name, row.Description = v.Author, textOrNull(v.Name), textOrNull(v.Description)
	}
	return row
}

func (a *api) versionBody(ctx context.Context, stored *pb.Workflow, versionID string) (client.Version, error) {
	body := versionRow(stored, versionID)
	version, err := a.Catalog.Definition(ctx, versionID)
	if err != nil {
		return body, err
	}
	if version.ID != stored.Id {
		return body, refusal(http.StatusNotFound, "workflow %q has no version %s", stored.Id, versionID)
	}
	source := version.Source
	body.Nodes, body.Connections, body.Settings = view.JSON(source.Get("nodes")), view.JSON(source.Get("connections")), view.JSON(source.Get("settings"))
	return body, nil
}

func textOrNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
