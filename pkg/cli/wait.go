package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/wire"
)

func endWaitCommand() *cobra.Command {
	var request client.EndWaitRequest
	var bodyFile string
	var query []string
	short := "Have an execution go on from the Wait node that it stands at"
	command := remoteCommand("resume ID", short, cobra.ExactArgs(1), executionIDs(client.Waiting), byID(func(r *remote, id client.ID) (err error) {
		if request.Body, err = r.readJSON(bodyFile); err != nil {
			return err
		}
		if query != nil {
			request.Query = item.AppendJSON(nil, wire.ParseQuery(strings.Join(query, "&")))
		}
		ended, err := r.EndWait(r.ctx, id, request)
		if err != nil {
			return err
		}
		return present(r, ended, func() {
			if ended.Pending {
				r.say("No worker has answered yet. Execution %s goes on from %q once one does, unless that wait is over by then.", ended.ID, ended.Node)
			} else {
				r.say("Execution %s goes on from %q.", ended.ID, ended.Node)
			}
		})
	}))
	command.Long = short + `.

A wait for a time ends now. A wait for a call gets --query and --input as that call's, and its resume URL is spent.
The node's log and the audit log name the key that did it.`
	command.Example = `  belay executions resume 4471 --node Approval --query approved=true --reason "approved by phone"`
	flags := command.Flags()
	flags.StringVar(&request.Node, "node", "", "refuse unless the execution stands at the Wait node of this `name`")
	flags.StringVar(&bodyFile, "input", "", "a JSON `file` with the call's body")
	flags.StringArrayVar(&query, "query", nil, "the call's `query`, as in a URL: approved=true")
	flags.StringVar(&request.Reason, "reason", "", "a `text` for the record")
	return command
}

// readJSON returns the JSON in a file, or nil for no file.
func (r *remote) readJSON(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := r.read(path)
	if err != nil {
		return nil, err
	}
	value, err := item.ParseFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return item.AppendJSON(nil, value), nil
}
