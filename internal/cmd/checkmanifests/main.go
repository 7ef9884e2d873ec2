// Checkmanifests gives each kustomization that it is named to an API server
// of its own, as a server-side dry run. Run it in the project's root.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/belay-engine/belay/internal/fleet"
)

func main() {
	if err := check(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func check(kustomizations []string) error {
	dir, err := os.MkdirTemp("", "belay-manifests-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	f := &fleet.Fleet{Dir: dir}
	defer f.Close()
	servers, kubectl, err := f.Kubernetes()
	if err != nil {
		return err
	}
	for _, server := range servers {
		if err := server.Start(); err != nil {
			return err
		}
	}

	// A dry run creates nothing, so what the other objects depend on is created for real.
	steps := [][]string{
		{"version"},
		{"apply", "--server-side", "-f", "deploy/k8s/base/namespace.yaml", "-f", "internal/cmd/checkmanifests/definitions.yaml"},
		{"wait", "--for=condition=Established", "crd", "--all"},
	}
	for _, path := range kustomizations {
		// A pod template that breaks the namespace's security standard is only a warning.
		steps = append(steps, []string{"apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-k", path})
	}
	for _, step := range steps {
		command := kubectl(step...)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("kubectl %s: %w", strings.Join(step, " "), err)
		}
	}
	return nil
}
