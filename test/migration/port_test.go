package migration

import (
	"strings"
	"testing"
)

func TestAnAddressThatIsN8nsIsCalledThat(t *testing.T) {
	n := newN8N(t)
	n.add("orders", saying("orders", "one"))
	address := strings.TrimPrefix(n.URL, "http://")
	for _, key := range []string{"", "wrong", n8nKey} {
		t.Setenv("BELAY_API_KEY", key)
		code, _, stderr := n.run("workflows", "unpublish", "orders", "--url", n.URL)
		if code != 1 || !strings.Contains(stderr, address+" is n8n, not Belay") || n.changes != nil {
			t.Errorf("with the key %q: exit %d, changes %v: %s", key, code, n.changes, stderr)
		}
	}
	t.Setenv("BELAY_API_KEY", "")
	t.Setenv("BELAY_N8N_URL", "")
	t.Setenv("BELAY_N8N_API_KEY", "")
	if code, _, stderr := n.run("serve", "--listen", address, "--data", t.TempDir()); code != 1 || !strings.Contains(stderr, "n8n is listening on "+address) {
		t.Errorf("exit %d: %s", code, stderr)
	}
}
