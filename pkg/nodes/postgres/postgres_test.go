package postgres_test

import (
	"fmt"
	"strings"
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
	server := fleet.PostgresForTest(t, password)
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
		"tables": db.testTables, "types": db.testTypes, "values": db.testValues, "queries": db.testQueries, "update": db.testUpdate, "delete": db.testDelete,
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

func (db database) testValues(t *testing.T) {
	const text = `a', 'b\\'; $$ $1 -- /* é`
	const input = `{"text":"` + text + `","id":9007199254740993}`
	db.run(t, sql(`SELECT '{{ $json.text }}' a, (ARRAY[{{ [$json.text] }}])[1] b, $x${{ $json.text }}$x$ c, $1 d, '$1:value' e, ($1:json::jsonb) f, {{ $json.id }} g`,
		`"queryReplacement":"={{ $json.text }}","largeNumbersOutput":"numbers"`), input).
		Gives(t, strings.ReplaceAll(`[{"a":"@","b":"@","c":"@","d":"@","e":"@","f":"@","g":9007199254740993}]`, "@", text))
	for _, setting := range []string{"standard_conforming_strings = off", "client_encoding = SJIS"} {
		db.run(t, sql(`SET `+setting+`; SELECT '{{ $json.text }}'`, ""), input).Fails(t, fault.NodeFailed, fault.Refused, "a query needs")
	}
	db.run(t, sql(`SELECT '{{ $json.text }}'`, ""), `{"text":"a\u0000"}`).Fails(t, fault.NodeFailed, fault.Answered, "NUL")
	first := sketch.New("SQL", "postgres", 1, `{"operation":"executeQuery","query":"SELECT interval '$1 days' a, $2 b","additionalFields":{"queryParams":"n,text"}}`)
	db.run(t, first, `{"n":90,"text":"a,b"}`).Gives(t, `[{"a":{"days":90},"b":"a,b"}]`)
}

// on fills a table anew, and returns what makes a node for it.
func (db database) on(t *testing.T, name string) func(version float64, operation, parameters string) sketch.Node {
	db.must(t, strings.ReplaceAll(`DROP TABLE IF EXISTS @; CREATE TABLE @ (id serial, name text, doc jsonb); INSERT INTO @ (name) VALUES ('a'), ('b'), ('b')`, "@", name), success)
	return func(version float64, operation, parameters string) sketch.Node {
		return sketch.New("SQL", "postgres", version, fmt.Sprintf(`{"operation":%q,"table":%q,%s}`, operation, name, parameters))
	}
}

// testUpdate has the items that n8n 2.39.4 gives.
func (db database) testUpdate(t *testing.T) {
	on := db.on(t, "changed")
	const oneMissing = `[{"id":1,"name":"x"},{"id":9,"name":"y"}]`
	db.run(t, on(2.6, "update", autoMap), oneMissing).Fails(t, fault.NodeFailed, fault.Refused, "no row matches")
	db.run(t, on(2.6, "update", autoMap), `{"name":"x"}`).Fails(t, fault.NodeFailed, fault.Refused, "no row matches")
	db.run(t, on(2.6, "update", autoMap), `{"id":1}`).Fails(t, fault.NodeFailed, fault.Answered, "another to change")
	db.run(t, on(2.6, "update", `"columns":{"value":{"name":"x"}}`), "").Fails(t, fault.NodeFailed, fault.Answered, "columns to match on")
	db.must(t, `SELECT name FROM changed WHERE id = 1`, `[{"name":"a"}]`)

	db.run(t, on(2.6, "update", autoMap+`,"options":{"queryBatching":"independently"}`).ErrorOutput(), oneMissing).Gives(t, `[{"id":1,"name":"x","doc":null}]`)
	db.run(t, on(2.6, "update", `"columns":{"value":{"name":"b","doc":"={{ [1] }}"},"matchingColumns":["name"]}`), "").
		Gives(t, `[{"id":2,"name":"b","doc":[1]},{"id":3,"name":"b","doc":[1]}]`)
	db.run(t, on(2.6, "update", `"columns":{"value":{"id":2,"name":"={{ $json.name }}"},"matchingColumns":["id"]},"options":{"replaceEmptyStrings":true,"outputColumns":["name"]}`),
		`{"name":""}`).Gives(t, `[{"name":null}]`)
	for _, missing := range []string{"undefined", "null"} {
		db.run(t, on(2.6, "update", `"columns":{"value":{"id":3,"name":"={{ `+missing+` }}"},"matchingColumns":["id"]},"options":{"outputColumns":["name"]}`), "").Gives(t, `[{"name":null}]`)
		db.run(t, on(2.6, "update", `"columns":{"value":{"name":"={{ `+missing+` }}","id":3},"matchingColumns":["name"]}`), "").Fails(t, fault.NodeFailed, fault.Refused, "no row matches")
	}
	older := on(2.1, "update", `"dataMode":"defineBelow","columnToMatchOn":"id","valueToMatchOn":"={{ $json.id }}","valuesToSend":{"values":[{"column":"name","value":"z"}]}`)
	db.run(t, older, `{"id":1}`).Gives(t, `[{"id":1,"name":"z","doc":null}]`)
	db.run(t, older, `{"id":9}`).Gives(t, success)
	db.run(t, on(1, "update", `"columns":"name:text"`), oneMissing).Gives(t, `[{"id":1,"name":"x","doc":null}]`)
}

// testDelete has the items that n8n 2.39.4 gives.
func (db database) testDelete(t *testing.T) {
	on := db.on(t, "removed")
	where := func(rule string) sketch.Node { return on(2.6, "deleteTable", `"deleteCommand":"delete","where":`+rule) }
	const ids = `SELECT string_agg(id::text, '' ORDER BY id) ids FROM removed`
	db.run(t, where(`{"values":[{"column":"name","condition":"!=","value":"={{ $json.absent }}"}]}`), "").Gives(t, success)
	db.run(t, where(`"={{ $json.absent }}"`), "").Fails(t, fault.NodeFailed, fault.Answered, "must be a list")
	db.run(t, where(`{"values":[{"column":"id","value":"={{ $json.id }}"}]}`), `[{"id":1},{"id":9}]`).Gives(t, success)
	db.must(t, ids, `[{"ids":"23"}]`)
	db.run(t, where(`{}`), "").Gives(t, success)
	db.must(t, `INSERT INTO removed DEFAULT VALUES; CREATE VIEW dependent AS TABLE removed;`+ids, `[{"ids":"4"}]`)
	db.run(t, on(2.6, "deleteTable", `"restartSequences":true,"options":{"queryBatching":"transaction"}`), `[{},{}]`).Gives(t, `[{"success":true},{"success":true}]`)
	db.must(t, `INSERT INTO removed DEFAULT VALUES;`+ids, `[{"ids":"1"}]`)
	db.run(t, on(2.6, "deleteTable", `"deleteCommand":"drop"`), "").Fails(t, "postgres_2BP01", fault.Refused, "depend")
	db.run(t, on(2.6, "deleteTable", `"deleteCommand":"drop","options":{"cascade":true}`), `[{},{}]`).Gives(t, success)
	db.must(t, `SELECT to_regclass('removed') v`, `[{"v":null}]`)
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
