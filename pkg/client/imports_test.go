package client_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheClientNeedsOnlyTheStandardLibrary(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Fields(string(listed)); !slices.Equal(got, []string{"github.com/belay-engine/belay/pkg/client"}) {
		t.Errorf("a program that imports the client links %v", got)
	}
}
