package memory

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
	"github.com/belay-engine/belay/pkg/nodes/postgres"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

func postgresSpec(connections *postgres.Pools) node.Spec {
	const keySince, windowSince = 0, 1.1
	return node.Spec{
		Type: "@n8n/n8n-nodes-langchain.memoryPostgresChat", Name: "Postgres Chat Memory", Versions: []float64{1, 1.1, 1.2, 1.3, 1.4},
		Doc: "Keeps an agent's conversations in a table that n8n can use at the same time. An exchange is added whole, and once.",
		Parameters: append(sessionParameters(keySince, windowSince), node.Parameter{
			Path: "tableName", Doc: "The table, which is created if it is missing. It may have a schema before it.", Default: item.String("n8n_chat_histories"),
		}),
		Compile: func(*node.Config) (node.Program, error) {
			return program(table{connections}, keySince, windowSince), nil
		},
	}
}

// table is the store of Postgres Chat Memory.
type table struct{ connections *postgres.Pools }

// plainName is one that needs no quotes. n8n puts none around it, so the server folds its case.
var plainName = regexp.MustCompile(`^[\pL_][\pL\d_$]*(\.[\pL_][\pL\d_$]*)?$`)

func tableName(c *node.Context) string {
	name := c.Text("tableName")
	if !plainName.MatchString(name) {
		c.Fail(fmt.Errorf("the table's name %q may have only letters, digits and underscores, with a dot after its schema", name))
	}
	return name
}

func isMissingTable(err error) bool { return err != nil && fault.From(err).Code == "postgres_42P01" }

func statement(sql string, arguments ...item.Value) query.Statement {
	return query.Statement{SQL: sql, Arguments: arguments}
}

func (t table) recall(c *node.Context, s session) (messages []chat.Message, err error) {
	name := tableName(c)
	var limit item.Value = item.Null{}
	if s.window > 0 {
		limit = item.Number(s.window)
	}
	latest := statement("SELECT message::jsonb AS message FROM "+name+" WHERE session_id = $1 ORDER BY id DESC LIMIT $2", item.String(s.key), limit)
	rows, err := t.connections.Do(c, postgres.Work{
		Verb: "read chat memory", Effect: node.Read, Request: [][]byte{[]byte(name), []byte(s.key)},
		Run: func(transact postgres.Transact, _ string) (item.Array, error) {
			rows, err := transact(latest)
			if isMissingTable(err) {
				return nil, nil
			}
			return rows, err
		},
	})
	for _, row := range slices.Backward(rows) {
		if message, known := messageOf(item.AsObject(item.At(row, "message"))); known {
			messages = append(messages, message)
		}
	}
	return messages, err
}

func (t table) keep(c *node.Context, s session, exchange []chat.Message) error {
	name := tableName(c)
	_, err := t.connections.Do(c, postgres.Work{
		Verb: "add to chat memory", Effect: node.Idempotent, Request: [][]byte{[]byte(name), []byte(s.key), []byte(rowsOf(exchange, ""))},
		Run: func(transact postgres.Transact, key string) (item.Array, error) {
			// The lock keeps an exchange's rows together, and makes a repeat wait for the commit of a worker that was taken for lost.
			add := []query.Statement{lock(name, s.key), statement(
				"INSERT INTO "+name+" (session_id, message) SELECT $1, given.message FROM jsonb_array_elements($2) WITH ORDINALITY AS given (message, place)"+
					" WHERE NOT EXISTS (SELECT FROM "+name+" kept WHERE kept.session_id = $3 AND kept.message::jsonb -> 'response_metadata' ->> '"+keyField+"' = $4)"+
					" ORDER BY given.place",
				item.String(s.key), item.String(rowsOf(exchange, key)), item.String(s.key), item.String(key),
			)}
			_, err := transact(add...)
			if isMissingTable(err) { // not sooner, as even IF NOT EXISTS needs the right to create
				create := statement("CREATE TABLE IF NOT EXISTS " + name + " (id SERIAL PRIMARY KEY, session_id VARCHAR(255) NOT NULL, message JSONB NOT NULL)")
				_, err = transact(append([]query.Statement{lock("", ""), create}, add...)...)
			}
			return nil, err
		},
	})
	return err
}

// lock is held until the transaction ends.
func lock(table, session string) query.Statement {
	return statement("SELECT pg_advisory_xact_lock(hashtext('belay chat memory ' || lower($1)), hashtext($2))", item.String(table), item.String(session))
}
