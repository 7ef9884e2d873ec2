package query_test

import (
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// bind takes SQL with @ for each expression. The values serve both those and $n.
func bind(sql string, values item.Array) (string, error) {
	q, err := query.Parse(strings.Split(sql, "@"))
	if err != nil {
		return "", err
	}
	statements, err := q.Bind(values, values)
	var shown []string
	for _, statement := range statements {
		var arguments item.Array
		for _, argument := range statement.Arguments {
			arguments = append(arguments, argument.Value)
		}
		shown = append(shown, statement.SQL+" "+item.JSON(arguments))
	}
	return strings.Join(shown, "; "), err
}

func TestValuesAreBound(t *testing.T) {
	for _, c := range []struct{ sql, values, want string }{
		{`SELECT '@', @`, `["'; DROP TABLE t; --", "1 OR 1=1"]`, `SELECT $1, $2 ["'; DROP TABLE t; --","1 OR 1=1"]`},
		{`SELECT 'it''s @ and @%'`, `["O''Neil", {"a":1}]`, `SELECT $1 ["it's O'Neil and {\"a\":1}%"]`},
		{`SELECT $x$a '@'$x$, $$;$1$$`, `["''"]`, `SELECT $1, $$;$1$$ ["a ''''"]`},
		{`SELECT now() - INTERVAL '@ days'`, `[3]`, `SELECT now() -  $1::interval ["3 days"]`},
		{`SELECT a IN (@), b IN (@), f(@), @`, `[[1,2], "'a,b', 3", "1,2", "NULL"]`, `SELECT a IN ($1,$2), b IN ($3,$4), f($5), $6 [1,2,"a,b","3","1,2",null]`},
		{"SELECT 1; -- @ ;\n/* /* @ */ ' */ SELECT @;", `[1,2,3]`, `SELECT 1 []; SELECT $1 [3]`},
		{`SELECT $2::int, $2:csv FROM $1:name`, `["a\"b", [1,2]]`, `SELECT $1::int, $2,$3 FROM "a""b" [[1,2],1,2]`},
	} {
		values, _ := item.Parse(c.values)
		if got, err := bind(c.sql, item.AsArray(values)); got != c.want {
			t.Errorf("%s gave %s (%v), want %s", c.sql, got, err, c.want)
		}
	}
}

func TestWhatCannotBeBoundIsRefused(t *testing.T) {
	for sql, want := range map[string]string{
		`@`:                    "a whole statement",
		`SELECT * FROM @`:      "in place of a name",
		`SELECT 1 ORDER BY @`:  "in place of a name",
		`SELECT * FROM log_@`:  "part of a name",
		`SELECT "@"`:           "inside a name",
		`SELECT 1 WHERE @`:     "a whole clause",
		`DO $$ PERFORM '@' $$`: "block of code",
		`SELECT '%$1:value%'`:  "$1:value",
		`SELECT $2`:            "uses $2",
		`SELECT 'a`:            "not closed",
		` -- nothing`:          "empty",
	} {
		if _, err := bind(sql, item.Array{item.String("x")}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", sql, err, want)
		}
	}
}

func FuzzValuesNeverReachTheSQL(f *testing.F) {
	f.Add(`INSERT INTO t VALUES ('@', @, $$@$$, $1) /* @ */; SELECT E'\'', DATE '@'`, `'; --`)
	f.Fuzz(func(t *testing.T, sql, value string) {
		const canary = "\u2603"
		written := strings.Split(sql, "@")
		q, err := query.Parse(written)
		if err != nil || strings.Contains(sql, canary) {
			return
		}
		values := make([]item.Value, len(written))
		for i := range values {
			values[i] = item.String(canary + value)
		}
		statements, _ := q.Bind(values, make([]item.Value, q.Parameters))
		for _, statement := range statements {
			if strings.ContainsAny(statement.SQL, canary+"\x00") {
				t.Fatalf("%q holds a value", statement.SQL)
			}
		}
	})
}
