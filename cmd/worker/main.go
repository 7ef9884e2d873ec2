// Worker runs node tasks and error workflows.
package main

import (
	"os"

	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/nodes"
)

func main() { os.Exit(cli.Main(cli.Worker(nodes.All()))) }
