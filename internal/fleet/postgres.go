package fleet

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Postgres creates a database cluster whose user postgres has a password, and
// describes its server. PostgreSQL refuses to run as root, so root has it run
// as nobody, who must be able to enter the fleet's folder.
func (f *Fleet) Postgres(name, password string) (*Process, error) {
	initdb, err := findInitdb()
	if err != nil {
		return nil, err
	}
	p, err := f.add(name, "", nil)
	if err != nil {
		return nil, err
	}
	home := f.DataDir(name)
	data, passwordFile := filepath.Join(home, "data"), filepath.Join(home, "password")
	if err := errors.Join(os.MkdirAll(home, 0o700), os.WriteFile(passwordFile, []byte(password), 0o644), p.dropRoot(home)); err != nil {
		return nil, err
	}
	create := exec.Command(initdb, "-D", data, "-U", "postgres", "--pwfile", passwordFile, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	create.Dir, create.SysProcAttr = home, &syscall.SysProcAttr{Credential: p.account}
	if output, err := create.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	p.Command = []string{filepath.Join(filepath.Dir(initdb), "postgres"), "-D", data, "-h", "127.0.0.1", "-p", Port(p.Address), "-k", "", "-F"}
	p.Env = []string{"LC_ALL=C"}
	// The server listens before it takes logins; its pid file says when it does.
	p.ready = func(string) bool {
		status, _ := os.ReadFile(filepath.Join(data, "postmaster.pid"))
		return strings.Contains(string(status), "\nready")
	}
	return p, nil
}

// PostgresForTest starts a server that lasts as long as the test.
func PostgresForTest(t testing.TB, password string) *Process {
	t.Helper()
	dir, err := os.MkdirTemp("", "belay-postgres") //nolint:usetesting // Another user cannot enter a test's own folder.
	servers := &Fleet{Dir: dir}
	t.Cleanup(func() {
		servers.Close()
		_ = os.RemoveAll(dir)
	})
	if err := errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	server, err := servers.Postgres("postgres", password)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { // a killed server would leave its shared memory behind
		server.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	return server
}

// dropRoot gives the process and its folder to nobody, if this process is root's.
func (p *Process) dropRoot(folder string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	p.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return errors.Join(uidErr, gidErr, os.Chown(folder, uid, gid))
}

func findInitdb() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.EvalSymlinks(path)
	}
	for _, pattern := range []string{"/usr/lib/postgresql/*", "/opt/homebrew/opt/postgresql*", "/usr/local/opt/postgresql*"} {
		if found, _ := filepath.Glob(pattern + "/bin/initdb"); found != nil {
			return found[len(found)-1], nil
		}
	}
	return "", errors.New("PostgreSQL is not installed; `make test` installs it")
}
