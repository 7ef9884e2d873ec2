package deploy

import (
	"log"
	"os"
	"os/exec"
	"regexp"
	"testing"
)

// TestMain puts the programs on the PATH, as the image does.
func TestMain(m *testing.M) {
	bin, err := os.MkdirTemp("", "belay-deploy-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	if output, err := exec.Command("go", "build", "-o", bin, "../../cmd/...").CombinedOutput(); err != nil {
		log.Panicf("building the programs: %v\n%s", err, output)
	}
	_ = os.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func TestEachProgramTellsItsVersion(t *testing.T) {
	for _, program := range []string{"belay", "scheduler", "worker"} {
		if got := run(t, program, "--version"); !regexp.MustCompile(`^` + program + ` version \S+ \(data format \d+, go`).MatchString(got) {
			t.Errorf("got %q", got)
		}
	}
}
