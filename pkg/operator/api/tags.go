package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/store/history"
)

func tagBody(stored *pb.Tag) client.Tag {
	return client.Tag{ID: stored.GetId(), Name: stored.GetName(), CreatedAt: view.Time(stored.GetCreated()), UpdatedAt: view.Time(stored.GetUpdated())}
}

func (a *api) listTags(r *http.Request) (client.Page[client.Tag], error) {
	return pageOf(r, a.Catalog.Tags(), tagBody)
}

func (a *api) getTag(r *http.Request) (client.Tag, error) {
	stored, err := a.Catalog.Tag(r.PathValue("id"))
	return tagBody(stored), err
}

func (a *api) createTag(r *http.Request) (client.Tag, error) {
	given, err := decodeStrictly[client.Tag](r)
	if err != nil {
		return client.Tag{}, err
	}
	stored, err := a.Catalog.CreateTag(r.Context(), given.Name)
	return tagBody(stored), err
}

func (a *api) renameTag(r *http.Request) (client.Tag, error) {
	given, err := decodeStrictly[client.Tag](r)
	if err != nil {
		return client.Tag{}, err
	}
	stored, err := a.Catalog.RenameTag(r.Context(), r.PathValue("id"), given.Name)
	return tagBody(stored), err
}

func (a *api) deleteTag(r *http.Request) (client.Tag, error) {
	stored, err := a.Catalog.DeleteTag(r.Context(), r.PathValue("id"))
	return tagBody(stored), err
}

// readTagIDs tells a missing body from the empty list, which takes every tag off.
func readTagIDs(r *http.Request) ([]string, error) {
	given, err := decodeStrictly[[]client.Tag](r)
	if err == nil && given == nil {
		err = badRequest(`the body must be a list such as [{"id": "..."}]`)
	}
	return view.Each(given, func(tag client.Tag) string { return tag.ID }), err
}

func (a *api) tagsOf(stored *pb.Workflow) []client.Tag {
	return view.Each(a.Catalog.TagsAmong(stored.GetTagIds()), tagBody)
}

func (a *api) getWorkflowTags(r *http.Request) ([]client.Tag, error) {
	stored, err := a.Catalog.Workflow(r.PathValue("id"))
	return a.tagsOf(stored), err
}

func (a *api) tagWorkflow(r *http.Request) ([]client.Tag, error) {
	ids, err := readTagIDs(r)
	if err != nil {
		return nil, err
	}
	stored, err := a.Catalog.TagWorkflow(r.Context(), r.PathValue("id"), ids)
	return a.tagsOf(stored), err
}

func (a *api) getExecutionTags(r *http.Request) ([]client.Tag, error) {
	record, err := a.findExecution(r, false)
	if err != nil {
		return nil, err
	}
	return view.Each(a.Catalog.ExecutionTags(journal.FormatID(record.Summary.Id)), tagBody), nil
}

func (a *api) tagExecution(r *http.Request) ([]client.Tag, error) {
	ids, badBody := readTagIDs(r)
	record, missing := a.findExecution(r, false)
	if err := cmp.Or(badBody, missing); err != nil {
		return nil, err
	}
	if err := a.sweepExecutionTags(r.Context()); err != nil {
		return nil, err
	}
	id := journal.FormatID(record.Summary.Id)
	err := a.Catalog.TagExecution(r.Context(), id, ids)
	return view.Each(a.Catalog.ExecutionTags(id), tagBody), err
}

// sweepExecutionTags drops the tags of executions that history no longer has.
// It looks at several for each one that is tagged, so those never outgrow the rest.
func (a *api) sweepExecutionTags(ctx context.Context) error {
	const sample = 4
	for _, text := range a.Catalog.TaggedExecutions(sample) {
		id, err := client.ParseID(text)
		if err == nil {
			_, err = a.History.Get(ctx, uint64(id), false)
		}
		if errors.Is(err, history.ErrNotFound) {
			err = a.Catalog.TagExecution(ctx, text, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
