package chaos

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/belay-engine/belay/pkg/cli"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes"
)

const (
	// binVariable names the folder of the programs that TestMain has built.
	binVariable = "CHAOS_BIN"
	// programVariable has the test's own binary be a scheduler or a worker that knows the node "exit".
	programVariable = "CHAOS_PROGRAM"
)

func TestMain(m *testing.M) {
	switch os.Getenv(programVariable) {
	case "scheduler":
		os.Exit(cli.Main(cli.Scheduler(append(nodes.All(), exitNode()))))
	case "worker":
		os.Exit(cli.Main(cli.Worker(append(nodes.All(), exitNode()))))
	}
	bin, err := os.MkdirTemp("", "belay-chaos-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	if output, err := exec.Command("go", "build", "-o", bin, "../../cmd/...").CombinedOutput(); err != nil {
		log.Panicf("building the programs: %v\n%s", err, output)
	}
	_ = os.Setenv(binVariable, bin)
	// The tests mostly wait for leases to run out, so more run at once than there are cores.
	_ = flag.Set("test.parallel", "5")
	m.Run()
}

// exitNode kills its worker, as a bug in a custom node might.
func exitNode() node.Spec {
	exit := func(*node.Context) error {
		os.Exit(3)
		return nil
	}
	return node.Spec{
		Type: "n8n-nodes-base.exit", Name: "Exit", Versions: []float64{1},
		Compile: func(*node.Config) (node.Program, error) { return node.Program{All: exit}, nil },
	}
}
