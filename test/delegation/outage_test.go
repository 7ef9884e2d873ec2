//go:build n8n && n8nkill

package delegation

import (
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
)

func shell(t *testing.T, variable string) {
	t.Helper()
	if err := exec.Command("sh", "-c", os.Getenv(variable)).Run(); err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
}

// N8N_KILL and N8N_START are commands that kill the n8n under test and start it again in the background.
func TestKillingN8n(t *testing.T) {
	belay := newPeer(t).serve(t)
	run := interrupt(t, belay.Client, func() { shell(t, "N8N_KILL") })
	letter, key := run.expectDoubt()

	// What arrives meanwhile waits, through n8n's whole start, and has no try to spend.
	waiting := belay.Send(http.MethodPost, run.path, `{"rows":[{"name":"dee"}]}`).Header.Get("Belay-Execution-Id")
	shell(t, "N8N_START")
	var execution *item.Object
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		execution = belay.API(http.MethodGet, "executions/"+waiting+"?includeData=true", "")
		if status := execution.Text("status"); status != "running" && status != "waiting" {
			break
		}
	}
	if execution.Text("status") != "success" || len(item.AsArray(execution.Get("attempts"))) > 0 {
		t.Fatalf("the execution is %s, after %s", execution.Text("status"), item.JSON(execution.Get("attempts")))
	}
	run.settleAndReplay(letter, key)
	run.expectSent("ann", "bob", "dee", "cy")
}
