// Scheduler serves webhooks and the API, and enqueues tasks for workers.
package main

import (
	"os"

	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/nodes"
)

func main() { os.Exit(cli.Main(cli.Scheduler(nodes.All()))) }
