package postgres_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes"
)

const password = "a-password-for-tests"

// database is a real PostgreSQL. Its trials share their connections, as a worker's executions do.
type database struct {
	credential string
	nodes      []node.Spec
}

func start(t *testing.T) database {
	dir, err := os.MkdirTemp("", "belay-postgres") //nolint:usetesting // Another user cannot enter a test's own folder.
	servers := &fleet.Fleet{Dir: dir}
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
	return database{fmt.Sprintf(`{"host":"127.0.0.1","port":%s,"password":%q,"maxConnections":2}`, fleet.Port(server.Address), password), nodes.All()}
}

func (db database) run(t *testing.T, n sketch.Node, input string) testbed.Outcome {
	t.Helper()
	return testbed.Trial{Node: n, Input: input, CredentialType: "postgres", Credential: db.credential, Nodes: db.nodes}.Run(t)
}

func (db database) must(t *testing.T, query, want string) {
	t.Helper()
	db.run(t, sql(query, ""), "").Gives(t, want)
}

func sql(query, options string) sketch.Node {
	return sketch.New("SQL", "postgres", 2.6, fmt.Sprintf(`{"operation":"executeQuery","query":%q,"options":{%s}}`, query, options))
}

func table(operation, parameters string) sketch.Node {
	return sketch.New("SQL", "postgres", 2.6, fmt.Sprintf(`{"operation":%q,"table":{"__rl":true,"value":"failed"},%s}`, operation, parameters))
}

const (
	success = `[{"success":true}]`
	autoMap = `"columns":{"mappingMode":"autoMapInputData","matchingColumns":["id"]}`
)

func TestPostgres(t *testing.T) {
	db := start(t)
	for name, test := range map[string]func(*testing.T){
		"tables": db.testTables, "types": db.testTypes, "binding": db.testBinding,
		"batches": db.testBatches, "delivery": db.testDelivery, "sessions": db.testSessions,
	} {
		t.Run(name, test)
	}
}

func (db database) testTables(t *testing.T) {
	db.must(t, `CREATE TABLE failed (id int PRIMARY KEY, "a ""b" text, item jsonb, tags text[])`, success)
	const first = `{"id":1,"a \"b":"'); DROP TABLE failed; --","item":[{"x":1}],"tags":["a\"\\","b,c"]}`
	db.run(t, table("insert", autoMap), first).Gives(t, "["+first+"]")
	db.run(t, table("insert", autoMap), first).Fails(t, "postgres_23505", fault.Refused, "duplicate key")
	db.run(t, table("insert", autoMap+`,"options":{"skipOnConflict":true}`), first).Gives(t, success)
	db.run(t, table("upsert", `"columns":{"value":{"id":"={{ $json.n }}","item":"{}"},"matchingColumns":["id"]},"options":{"outputColumns":["id","item"]}`),
		`[{"n":1},{"n":2}]`).Gives(t, `[{"id":1,"item":{}},{"id":2,"item":{}}]`)
	db.run(t, table("upsert", autoMap), `{"tags":[]}`).Fails(t, fault.NodeFailed, fault.Answered, "a value for each")
	db.run(t, sketch.New("SQL", "postgres", 1, `{"table":"failed","columns":"id:int","returnFields":"id"}`), `{"id":3,"other":1}`).Gives(t, `[{"id":3}]`)
	db.run(t, sketch.New("SQL", "postgres", 2.1, `{"operation":"upsert","table":{"value":"failed"},"dataMode":"defineBelow","columnToMatchOn":"id","valueToMatchOn":"3",`+
		`"valuesToSend":{"values":[{"column":"item","value":"7"}]},"options":{"outputColumns":["item"]}}`), "").Gives(t, `[{"item":7}]`)

	db.run(t, table("select", `"where":{"values":[{"column":"id","condition":">","value":"1"},{"column":"tags","condition":"IS NOT NULL"}]},`+
		`"combineConditions":"OR","sort":{"values":[{"column":"id","direction":"DESC"}]},"limit":2,"options":{"outputColumns":["id"]}`), "").Gives(t, `[{"id":3},{"id":2}]`)
	db.run(t, table("select", `"where":{"values":[{"column":"id","value":"9"}]}`), "").Gives(t, `[]`)
	db.run(t, table("select", `"sort":{"values":[{"column":"id","direction":"={{ '; --' }}"}]}`), "").Fails(t, fault.NodeFailed, fault.Answered, "ASC, DESC")
}

// testTypes has the values that n8n 2.39.4 gives.
func (db database) testTypes(t *testing.T) {
	db.must(t, `SELECT 1::int2 a, 2::int8 b, 1.50 c, 1.5::float8 d, true e, '2020-01-02'::date f, '2020-01-02 03:04:05.678'::timestamp g,
		'2020-01-02 03:04:05+02'::timestamptz h, '{"a":1}'::jsonb i, array[1,null] j, array[['a'],['']] k, '\x0102'::bytea l,
		'1 day 2 hours 1.5 seconds'::interval m, null n, '03:04'::time o, array[1::int8] p, point(1,2) q, array[1.5] r, 'NaN'::float8 s, '' t`,
		`[{"a":1,"b":"2","c":"1.50","d":1.5,"e":true,"f":"2020-01-02T00:00:00.000Z","g":"2020-01-02T03:04:05.678Z",`+
			`"h":"2020-01-02T01:04:05.000Z","i":{"a":1},"j":[1,null],"k":[["a"],[""]],"l":{"type":"Buffer","data":[1,2]},`+
			`"m":{"days":1,"hours":2,"seconds":1,"milliseconds":500},"n":null,"o":"03:04:00","p":["1"],"q":{"x":1,"y":2},"r":[1.5],"s":null,"t":""}]`)
	db.run(t, sql(`SELECT 2::int8 a, '2020-01-02'::date b`, `"largeNumbersOutput":"numbers"`).With(`{"typeVersion":2.7}`), "").Gives(t, `[{"a":2,"b":"2020-01-02"}]`)
}

func (db database) testBinding(t *testing.T) {
	const input = `{"text":"a', 'b","n":2,"ids":[1,2]}`
	db.run(t, sql(`SELECT 1 WHERE false; SELECT '<{{ $json.text }}>' a, {{ $json.n }} b, concat('{{ $json.n }}', {{ $json.text }}) c,
		2 IN ({{ $json.ids }}) d, 2 = ANY({{ $json.ids }}) e, INTERVAL '{{ $json.n }} days' f`, ""), input).
		Gives(t, `[{"a":"<a', 'b>","b":2,"c":"2a', 'b","d":true,"e":true,"f":{"days":2}}]`)
	db.run(t, sql(`SELECT current_query() a, '{{ $json.text }}' = '' b`, ""), input).Gives(t, `[{"a":"SELECT current_query() a, $1 = '' b","b":false}]`)
	for replacement, want := range map[string]string{
		"x, 2":                            `[{"a":"x","b":"2"}]`,
		"={{ $json.text }},{{ $json.n }}": `[{"a":"a', 'b","b":"2"}]`,
		"={{ [null, $json.n] }}":          `[{"a":null,"b":2}]`,
	} {
		db.run(t, sql(`SELECT $1 a, $2 b`, fmt.Sprintf(`"queryReplacement":%q`, replacement)), input).Gives(t, want)
	}
}

func (db database) testBatches(t *testing.T) {
	db.must(t, `CREATE TABLE batch (n int CHECK (n > 0))`, success)
	const insert, input = `INSERT INTO batch VALUES ({{ $json.n }})`, `[{"n":1},{"n":0},{"n":2}]`
	db.run(t, sql(insert, ""), input).Fails(t, "postgres_23514", fault.Refused, "check constraint")
	db.must(t, `SELECT n FROM batch`, `[]`)
	db.run(t, sql(insert, `"queryBatching":"independently"`).ErrorOutput(), input).Gives(t, `[{"success":true},{"success":true}]`)
	db.run(t, sql(insert, ""), `[{"n":3},{"n":4}]`).Gives(t, success)
	db.must(t, `SELECT string_agg(n::text, '' ORDER BY n) n FROM batch`, `[{"n":"1234"}]`)
}

func (db database) testDelivery(t *testing.T) {
	const hangUp = `SELECT pg_terminate_backend(pg_backend_pid())`
	db.run(t, sql(hangUp, ""), "").Fails(t, "postgres_57P01", fault.InDoubt, "terminating")
	db.run(t, sql("SELECT 1;"+hangUp, ""), "").Fails(t, "postgres_57P01", fault.Refused, "terminating")
	db.run(t, sql("SELECT 1; COMMIT; SELECT 1/0", ""), "").Fails(t, "postgres_22012", fault.InDoubt, "division")

	db.credential = strings.Replace(db.credential, password, "another-password", 1)
	db.run(t, sql("SELECT 1", ""), "").Fails(t, "postgres_28P01", fault.Unsent, "password")
}

func (db database) testSessions(t *testing.T) {
	db.must(t, `SET search_path TO elsewhere`, success)
	db.must(t, `SELECT current_schema() s`, `[{"s":"public"}]`)

	other := database{db.credential, nodes.All()}
	other.must(t, `SELECT bool_and(pg_terminate_backend(pid, 30000)) ended FROM pg_stat_activity WHERE application_name = 'belay' AND state = 'idle'`, `[{"ended":true}]`)
	db.must(t, `SELECT 1 n`, `[{"n":1}]`)
}
