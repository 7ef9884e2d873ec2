package chaos

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/standin"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
)

// One execution stands at each of the agent's five operations when its worker is killed.
func TestAnAgentThatIsKilledAtEachOperationWritesOnce(t *testing.T) {
	r := newFleet(t, 1, 1)
	operations := []string{"turn 0", "charge", "turn 1", "ship", "turn 2"}
	var mu sync.Mutex
	seen := map[string][]string{}
	api := testbed.NewUpstream(t)
	api.Intercept = func(_ http.ResponseWriter, request *http.Request, call standin.Call) bool {
		killedAt, operation := call.Query("at"), call.Query("step")
		if call.Prompt != nil {
			killedAt = item.AsObject(item.AsArray(call.Prompt.Get("messages"))[0]).Text("content")
			operation = "turn " + item.Text(item.At(call.Request, "body", "turn"))
		}
		mu.Lock()
		isFirst := !slices.Contains(seen[killedAt], operation)
		seen[killedAt] = append(seen[killedAt], operation)
		mu.Unlock()
		if isFirst && operation == killedAt {
			<-request.Context().Done()
		}
		return false
	}
	script := standin.ModelPath(`[{"call":[["charge",{}]]},{"call":[["ship",{}]]},{"say":"Done."}]`)
	credential := r.api.API(http.MethodPost, "credentials", fmt.Sprintf(`{"name":"model","type":"openAiApi","data":{"apiKey":"made-up","url":%q}}`, api.URL+script))
	w := sketch.Series(sketch.Webhook("order", "onReceived"), sketch.Agent("{{ $json.body.at }}", `{}`)).
		Attach(sketch.Model("Model", credential.Text("id")), "ai_languageModel", "Agent")
	for _, step := range []string{"charge", "ship"} {
		w.Attach(sketch.RequestTool(step, api.URL+"/echo?step="+step+"&at={{ encodeURIComponent($json.body.at) }}"), "ai_tool", "Agent")
	}
	r.api.Deploy(w.JSON())

	ids := map[string]string{}
	for _, operation := range operations {
		ids[operation] = r.trigger("order", `{"at":"`+operation+`"}`)
	}
	testbed.Eventually(t, "each execution to reach its operation", func() bool { return len(api.Calls()) == 1+2+3+4+5 })
	r.workers[0].Kill()
	r.start(r.workers[0])

	for at, operation := range operations {
		id, want := ids[operation], slices.Insert(slices.Clone(operations), at, operation)
		if !strings.HasPrefix(operation, "turn") {
			r.awaitStatus(id, "error")
			testbed.Eventually(t, "the write in doubt to be settled", func() bool {
				return r.api.Ask(http.MethodPost, "dead-letters/"+id+"/settle", `{"done":true}`).Status == http.StatusOK
			})
			id, want = r.api.API(http.MethodPost, "dead-letters/"+id+"/replay", `{}`).Text("id"), operations
		}
		r.awaitStatus(id, "success")
		mu.Lock()
		if !slices.Equal(seen[operation], want) {
			t.Errorf("killed at %s, it made %q, want %q", operation, seen[operation], want)
		}
		mu.Unlock()
	}
}

// The worker is killed while PostgreSQL commits its exchange, so the rows are there and the journal does not know.
func TestAnAgentThatIsKilledAsItsMemoryCommitsAddsOneExchange(t *testing.T) {
	r := newFleet(t, 1, 1)
	const password = "a-password-for-tests"
	address := fleet.PostgresForTest(t, password).Address
	database, err := pgx.Connect(t.Context(), "postgres://postgres:"+password+"@"+address+"/postgres")
	r.must(err)
	defer database.Close(t.Context())
	read := func(sql string) (text string) {
		r.must(database.QueryRow(t.Context(), sql).Scan(&text))
		return text
	}
	_, err = database.Exec(t.Context(), `
		CREATE TABLE n8n_chat_histories (id SERIAL PRIMARY KEY, session_id VARCHAR(255) NOT NULL, message JSONB NOT NULL);
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON n8n_chat_histories INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall();
		SELECT pg_advisory_lock(7)`)
	r.must(err)

	script := standin.ModelPath(`[{"say":"Noted."}]`)
	model := r.api.API(http.MethodPost, "credentials", fmt.Sprintf(`{"name":"model","type":"openAiApi","data":{"apiKey":"made-up","url":%q}}`, r.upstream.URL+script))
	r.api.API(http.MethodPost, "credentials", fmt.Sprintf(
		`{"name":"chats","type":"postgres","data":{"host":"127.0.0.1","port":%s,"user":"postgres","password":%q}}`, fleet.Port(address), password))
	memory := sketch.AI("Memory", "memoryPostgresChat", 1.3, `{"sessionIdType":"customKey","sessionKey":"ada"}`).With(`{"credentials":{"postgres":{"name":"chats"}}}`)
	r.api.Deploy(sketch.Series(sketch.Webhook("chat", "onReceived"), sketch.Agent("Hello.", `{}`)).
		Attach(sketch.Model("Model", model.Text("id")), "ai_languageModel", "Agent").Attach(memory, "ai_memory", "Agent").JSON())

	id := r.trigger("chat", `{}`)
	testbed.Eventually(t, "the commit to stall", func() bool { return read("SELECT count(*)::text FROM pg_locks WHERE NOT granted") == "1" })
	r.workers[0].Kill()
	read("SELECT pg_advisory_unlock(7)::text")
	const said = "SELECT coalesce(string_agg(message ->> 'content', ' ' ORDER BY id), '') FROM n8n_chat_histories"
	testbed.Eventually(t, "the dead worker's commit", func() bool { return read(said) != "" })
	r.start(r.workers[0])

	r.awaitStatus(id, "success")
	if kept, turns := read(said), len(r.upstream.Calls()); kept != "Hello. Noted." || turns != 1 {
		t.Errorf("the table has %q after %d turns", kept, turns)
	}
}
