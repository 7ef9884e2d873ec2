package guides_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience allows for a slow, busy machine.
const patience = 3 * time.Minute

// terminal is one bash, which keeps its folder, variables and jobs from one command to the next.
type terminal struct {
	keyboard io.Writer
	screen   *os.File
	lines    *bufio.Reader
}

// openTerminal has the shell kill its process group once its input ends, so that no server outlives the test, however that dies.
func openTerminal(t *testing.T, folder string, env []string) *terminal {
	screen, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	shell := exec.Command("bash", "--norc")
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = folder, env, output, output
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	keyboard, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // the shell may be stuck in a command
		_, _ = shell.Wait(), screen.Close()
	})
	term := &terminal{keyboard, screen, bufio.NewReader(screen)}
	term.run(t, "trap 'kill -KILL 0' EXIT PIPE\n")
	return term
}

// run returns what a command wrote to either output, and whether its exit code was 0.
func (term *terminal) run(t *testing.T, command string) (output string, succeeded bool) {
	const end = "end of output, with exit code "
	if _, err := fmt.Fprintf(term.keyboard, "{\n%s} < /dev/null\necho %s$?\n", command, end); err != nil {
		t.Fatal(err)
	}
	if err := term.screen.SetReadDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	for {
		line, err := term.lines.ReadString('\n')
		text, code, ended := strings.Cut(line, end)
		output += text
		if ended {
			return output, code == "0\n"
		}
		if err != nil {
			t.Fatalf("$ %s%s\nIt did not end: %v", command, output, err)
		}
	}
}
