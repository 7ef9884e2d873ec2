// Belay runs workflows on embedded storage, and operates a fleet.
package main

import (
	"os"

	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/nodes"
)

func main() { os.Exit(cli.Main(cli.Belay(nodes.All()))) }
