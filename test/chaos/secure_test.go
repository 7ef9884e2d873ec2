package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
)

// identity writes a certificate for loopback that is its own authority, and its key.
func (r *rig) identity(name string) (certificateFile, keyFile string) {
	certificate, key, err := fleet.Certificate(name)
	r.must(err)
	write := func(extension string, content []byte) string {
		path := filepath.Join(r.fleet.Dir, name+extension)
		r.must(os.WriteFile(path, content, 0o600))
		return path
	}
	return write(".crt", certificate), write(".key", key)
}

func TestTLSAndCredentials(t *testing.T) {
	r := newRig(t)
	const password, wrong = "the-right-password", "a-wrong-password"
	server, serverKey := r.identity("server")
	client, clientKey := r.identity("client")
	r.addNATS(fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %q, verify: true }", server, serverKey, client),
		fmt.Sprintf("authorization { user: belay, password: %q, timeout: 10 }", password))
	r.addRedis("port 0", "tls-port @PORT@", "tls-cert-file "+server, "tls-key-file "+serverKey, "tls-ca-cert-file "+client,
		"user default off", "user belay on >"+password+" ~belay:* +@all -@admin +config|get")
	natsURL := func(password string) string { return "BELAY_NATS_URL=tls://belay:" + password + "@" + r.nats.Address }
	redisURL := func(password string) string {
		return "BELAY_REDIS_URL=rediss://belay:" + password + "@" + r.redis.Address
	}
	r.env = append(r.env, natsURL(password), redisURL(password))
	for _, store := range []string{"BELAY_NATS", "BELAY_REDIS"} {
		r.env = append(r.env, store+"_CA="+server, store+"_CERT="+client, store+"_KEY="+clientKey)
	}

	r.addBelay(1, 1)
	r.startLoad("lastNode").audit(unnoticed)

	for mistake, reason := range map[string]string{
		natsURL(wrong):             "Authorization Violation",
		redisURL(wrong):            "WRONGPASS",
		"BELAY_NATS_CA=" + client:  "unknown authority",
		"BELAY_REDIS_CA=" + client: "unknown authority",
	} {
		worker := r.program("worker")
		worker.Env = append(worker.Env, mistake)
		r.wantRefusal(worker, reason)
	}
	for _, p := range r.fleet.Processes {
		if log := p.LogTail(); strings.Contains(log, password) || strings.Contains(log, wrong) {
			t.Errorf("%s logged a password", p.Name)
		}
	}
}
