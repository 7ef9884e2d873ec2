package fleet

import (
	"os"
	"strings"
	"testing"
	"time"
)

// The test's own binary is the parent that gets killed.
func TestMain(m *testing.M) {
	if dir := os.Getenv("FLEET_PARENT_DIR"); dir != "" {
		child, err := (&Fleet{Dir: dir}).Redis("child", "port "+Port(os.Getenv("FLEET_CHILD_ADDRESS")))
		if err == nil && child.Launch() == nil {
			<-child.Exited()
		}
		return
	}
	m.Run()
}

func TestChildrenDieWithTheirParent(t *testing.T) {
	f := ForTest(t)
	parent, err := f.add("parent", "", listens)
	if err != nil {
		t.Fatal(err)
	}
	parent.Command = []string{os.Args[0]}
	parent.Env = []string{"PATH=" + os.Getenv("PATH"), "FLEET_PARENT_DIR=" + f.Dir, "FLEET_CHILD_ADDRESS=" + parent.Address}
	parent.ready = func(address string) bool {
		_, err := os.Stat(f.DataDir("child") + ".pid")
		return err == nil && listens(address)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	parent.Kill()
	for began := time.Now(); listens(parent.Address); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the child outlived its parent")
		}
	}
	if _, err := os.Stat(parent.PidFile()); !os.IsNotExist(err) {
		t.Errorf("the pid file outlived its process: %v", err)
	}
}

func TestAFailedStartShowsTheLog(t *testing.T) {
	p, err := ForTest(t).Redis("redis", "no-such-setting yes")
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Start(); err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Errorf("got %v", err)
	}
}
