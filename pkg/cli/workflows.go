package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
)

func workflowsCommand() *cobra.Command {
	one := cobra.ExactArgs(1)
	return remoteGroup(&cobra.Command{Use: "workflows", Short: "List, publish, roll back and delete workflows"},
		listWorkflowsCommand(),
		remoteCommand("show ID", "Show a workflow; with --json, as an export", one, workflowIDs, showWorkflow),
		remoteCommand("versions ID", "List a workflow's versions, newest first", one, workflowIDs, listVersions),
		publishCommand(),
		remoteCommand("unpublish ID", "Turn a workflow's triggers off", one, workflowIDs, changeRelease((*client.Client).Unpublish)),
		remoteCommand("rollback ID", "Publish the version that was published before", one, workflowIDs, changeRelease((*client.Client).Rollback)),
		remoteCommand("delete ID", "Delete a workflow and its executions; its dead letters stay", one, workflowIDs, deleteWorkflow),
	)
}

func publishedVersion(w client.Workflow) string {
	if w.ActiveVersionID == nil {
		return ""
	}
	return *w.ActiveVersionID
}

func listWorkflowsCommand() *cobra.Command {
	var name string
	command := remoteCommand("list", "List workflows", cobra.NoArgs, nil, func(r *remote, _ []string) error {
		return presentList(r, r.Workflows(r.ctx, name), 0, "ID,NAME,PUBLISHED VERSION,UPDATED", func(w client.Workflow) []string {
			return []string{w.ID, w.Name, publishedVersion(w), moment(w.UpdatedAt)}
		})
	})
	command.Flags().StringVar(&name, "name", "", "only those whose name holds this `text`")
	return command
}

func showWorkflow(r *remote, args []string) error {
	w, err := r.Workflow(r.ctx, args[0])
	if err != nil {
		return err
	}
	nodes, badNodes := item.ParseStored(string(w.Nodes))
	settings, badSettings := item.ParseStored(string(w.Settings))
	if err := cmp.Or(badNodes, badSettings); err != nil {
		return err
	}
	return present(r, w, func() {
		printFacts(r.out, []fact{
			{"Workflow", titled(w.Name, w.ID)}, {"Latest version", w.VersionID}, {"Published version", cmp.Or(publishedVersion(w), "none")},
			{"Error workflow", item.AsObject(settings).Text("errorWorkflow")}, {"Created", moment(w.CreatedAt)}, {"Updated", moment(w.UpdatedAt)},
		})
		printSection(r.out, "Nodes", "NAME,TYPE,VERSION", item.AsArray(nodes), func(element item.Value) []string {
			n := item.AsObject(element)
			return []string{n.Text("name"), n.Text("type"), n.Text("typeVersion")}
		})
	})
}

func listVersions(r *remote, args []string) error {
	return presentList(r, r.Versions(r.ctx, args[0]), 0, "VERSION,SAVED,PUBLISHED", func(v client.Version) []string {
		return []string{v.VersionID, moment(v.CreatedAt), yesOrNo(v.Active)}
	})
}

func publishCommand() *cobra.Command {
	var request client.PublishRequest
	command := remoteCommand("publish ID", "Make a version the one that triggers run", cobra.ExactArgs(1), workflowIDs,
		changeRelease(func(c *client.Client, ctx context.Context, id string) (client.Workflow, error) {
			return c.Publish(ctx, id, request)
		}))
	command.Flags().StringVar(&request.VersionID, "version", "", "the version's `id` (default the latest)")
	return command
}

func changeRelease(change func(*client.Client, context.Context, string) (client.Workflow, error)) func(*remote, []string) error {
	return func(r *remote, args []string) error {
		w, err := change(r.Client, r.ctx, args[0])
		if err != nil {
			return err
		}
		return present(r, w, func() {
			if w.Active {
				r.say("%s now runs version %s.", titled(w.Name, w.ID), publishedVersion(w))
			} else {
				r.say("%s is not published.", titled(w.Name, w.ID))
			}
		})
	}
}

func deleteWorkflow(r *remote, args []string) error {
	w, err := r.DeleteWorkflow(r.ctx, args[0])
	if err != nil {
		return err
	}
	return present(r, w, func() { r.say("Deleted %s.", titled(w.Name, w.ID)) })
}
