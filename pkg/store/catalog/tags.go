package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/pb"
)

// All tags share one entry, so that no two can get the same name. These limits keep it within a message.
const (
	mostTags       = 2000
	longestTagName = 100
)

// Tags returns every tag, in the order of their names.
func (c *Catalog) Tags() []*pb.Tag {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tags.GetTags()
}

// TagsAmong returns the tags that have one of the ids. The id of a deleted tag is passed over.
func (c *Catalog) TagsAmong(ids []string) []*pb.Tag {
	if len(ids) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Tags()), func(tag *pb.Tag) bool { return !slices.Contains(ids, tag.Id) })
}

// Tag returns a tag by its id, or fails with ErrNotFound.
func (c *Catalog) Tag(id string) (*pb.Tag, error) { return findTag(c.Tags(), id) }

func findTag(tags []*pb.Tag, id string) (*pb.Tag, error) {
	if at := slices.IndexFunc(tags, func(tag *pb.Tag) bool { return tag.Id == id }); at >= 0 {
		return tags[at], nil
	}
	return nil, refuse(ErrNotFound, "there is no tag %q", id)
}

func tagNamed(tags []*pb.Tag, name string) *pb.Tag {
	if at := slices.IndexFunc(tags, func(tag *pb.Tag) bool { return tag.Name == name }); at >= 0 {
		return tags[at]
	}
	return nil
}

func checkTagName(name string) error {
	if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > longestTagName {
		return refuse(ErrInvalid, "a tag's name is 1 to %d characters, not %.120q", longestTagName, name)
	}
	return nil
}

func (c *Catalog) changeTags(ctx context.Context, edit func(*pb.Tags) error) error {
	_, err := change(ctx, c, tagsKey, &pb.Tags{}, func(stored *pb.Tags) error {
		if err := edit(stored); err != nil {
			return err
		}
		if len(stored.Tags) > mostTags {
			return refuse(ErrInvalid, "there can be no more than %d tags", mostTags)
		}
		slices.SortFunc(stored.Tags, func(a, b *pb.Tag) int { return cmp.Compare(a.Name, b.Name) })
		return nil
	})
	return err
}

func addTag(stored *pb.Tags, name string) *pb.Tag {
	now := time.Now().UnixNano()
	tag := &pb.Tag{Id: NewID(), Name: name, Created: now, Updated: now}
	stored.Tags = append(stored.Tags, tag)
	return tag
}

func checkFreeName(others []*pb.Tag, name string) error {
	if tagNamed(others, name) != nil {
		return refuse(ErrConflict, "there already is a tag named %q", name)
	}
	return checkTagName(name)
}

// CreateTag adds a tag under a new id.
func (c *Catalog) CreateTag(ctx context.Context, name string) (tag *pb.Tag, err error) {
	err = c.changeTags(ctx, func(stored *pb.Tags) error {
		if err := checkFreeName(stored.Tags, name); err != nil {
			return err
		}
		tag = addTag(stored, name)
		return nil
	})
	return tag, err
}

// RenameTag changes a tag's name.
func (c *Catalog) RenameTag(ctx context.Context, id, name string) (tag *pb.Tag, err error) {
	err = c.changeTags(ctx, func(stored *pb.Tags) (err error) {
		if tag, err = findTag(stored.Tags, id); err != nil {
			return err
		}
		tag.Name, tag.Updated = name, time.Now().UnixNano()
		others := slices.DeleteFunc(slices.Clone(stored.Tags), func(other *pb.Tag) bool { return other == tag })
		return checkFreeName(others, name)
	})
	return tag, err
}

// DeleteTag removes a tag, and so takes it off all that had it.
func (c *Catalog) DeleteTag(ctx context.Context, id string) (tag *pb.Tag, err error) {
	err = c.changeTags(ctx, func(stored *pb.Tags) (err error) {
		tag, err = findTag(stored.Tags, id)
		stored.Tags = slices.DeleteFunc(stored.Tags, func(other *pb.Tag) bool { return other == tag })
		return err
	})
	return tag, err
}

// knownTags returns the ids, each once, or fails if one is no tag's.
func (c *Catalog) knownTags(ids []string) ([]string, error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, id := range ids {
		if _, err := c.Tag(id); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// TagWorkflow replaces a workflow's tags. They belong to no version.
func (c *Catalog) TagWorkflow(ctx context.Context, id string, tagIDs []string) (*pb.Workflow, error) {
	return c.changeWorkflow(ctx, id, func(w *pb.Workflow) (err error) {
		w.TagIds, err = c.knownTags(tagIDs)
		return err
	})
}

// ExportedTags returns the names of an export's tags, sorted, and whether it has a list of them at all.
func ExportedTags(export *workflow.Workflow) (names []string, listed bool, err error) {
	tags, listed := export.Source.Get("tags").(item.Array)
	for _, tag := range tags {
		name := item.Text(tag)
		if object := item.AsObject(tag); object != nil {
			name = object.Text("name")
		}
		if strings.TrimSpace(name) == "" { // some exports hold only the ids of another instance's tags
			continue
		}
		if err := checkTagName(name); err != nil {
			return nil, false, err
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), listed, nil
}

// TagNames returns the names of a workflow's tags, sorted.
func (c *Catalog) TagNames(w *pb.Workflow) (names []string) {
	for _, tag := range c.TagsAmong(w.GetTagIds()) {
		names = append(names, tag.Name)
	}
	return names
}

// TagWorkflowByName is TagWorkflow for names, and creates the tags that are new.
func (c *Catalog) TagWorkflowByName(ctx context.Context, id string, names []string) (*pb.Workflow, error) {
	ids := make([]string, len(names))
	err := c.changeTags(ctx, func(stored *pb.Tags) error {
		for i, name := range names {
			tag := tagNamed(stored.Tags, name)
			if tag == nil {
				tag = addTag(stored, name)
			}
			ids[i] = tag.Id
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.TagWorkflow(ctx, id, ids)
}

// ExecutionTags returns the tags of an execution.
func (c *Catalog) ExecutionTags(executionID string) []*pb.Tag {
	c.mu.RLock()
	tagged := c.executionTags[executionID]
	c.mu.RUnlock()
	return c.TagsAmong(tagged.GetIds())
}

// TaggedExecutions returns the ids of up to count executions that have tags, in no particular order.
func (c *Catalog) TaggedExecutions(count int) (ids []string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for id := range c.executionTags {
		if len(ids) == count {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

// TagExecution replaces an execution's tags.
func (c *Catalog) TagExecution(ctx context.Context, executionID string, tagIDs []string) error {
	if len(tagIDs) == 0 {
		return c.remove(ctx, executionTagsKey+executionID)
	}
	_, err := change(ctx, c, executionTagsKey+executionID, &pb.TagIds{}, func(stored *pb.TagIds) (err error) {
		stored.Ids, err = c.knownTags(tagIDs)
		return err
	})
	return err
}
