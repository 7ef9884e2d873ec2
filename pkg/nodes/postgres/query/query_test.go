package query

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

// fill takes SQL with @ for each expression. The one value serves all of those, and $1.
func fill(sql string, value item.Value) ([]Statement, error) {
	q, err := Parse(strings.ReplaceAll(sql, "@", "{{ $json.x }}"), Options{HasParameters: true})
	if err != nil {
		return nil, err
	}
	return q.Fill(Values{slices.Repeat([]item.Value{value}, len(q.Expressions)), []item.Value{value}})
}

func TestARefusalSaysWhy(t *testing.T) {
	for sql, want := range map[string]string{
		`@`:                              "a whole statement",
		`SELECT * FROM @`:                `a clause after "from"`,
		`SELECT 1 ORDER BY a @`:          `a clause after "a"`,
		`SELECT a, @ INTO b FROM t`:      "in place of a column",
		`SELECT a, f(@) INTO b FROM t`:   "a column or a value",
		`SELECT * FROM log_@`:            "part of a name",
		`SELECT * FROM log_$1`:           "inside a name",
		`SELECT E'@'`:                    "an E'' string",
		`DO $$ PERFORM '@' $$`:           "block of code",
		`COPY t TO PROGRAM 'gzip > @'`:   "block of code",
		`SELECT 1 = {{ x || 'now()' }}`:  "SQL that an expression gives ({{ x || 'now()' }})",
		`SELECT 1 = {{ $if(x, 1, 'a')}}`: "SQL that an expression gives",
		`SELECT 1 = {{ (() => { if (x) return 'a'; return 1 })() }}`: "SQL that an expression gives",
		`SELECT 1 + @`: "no SQL constant",
		`SELECT $1^`:   "unescaped parameter $1^",
		`SELECT $2`:    "uses $2",
		`SELECT E'a\'`: "not closed",
		` -- nothing`:  "empty",
	} {
		if _, err := fill(sql, item.String("x")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", sql, err, want)
		}
	}
}

func TestAJoinedListCanStandBesideOtherElements(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT a NOT IN ('z', '@')`: `SELECT a NOT IN ('z', 'a','b')`,
		`SELECT a IN ('@', 'z')`:     `SELECT a IN ('a','b', 'z')`,
		`SELECT a IN (lower('@'))`:   `SELECT a IN (lower('a'',''b'))`,
		`SELECT a IN ('@' || 'z')`:   `SELECT a IN ('a'',''b' || 'z')`,
		`VALUES ('z', '@')`:          `VALUES ('z', 'a'',''b')`,
	} {
		if got, err := fill(sql, item.String("a','b")); err != nil || got[0].SQL != want {
			t.Errorf("%s gave %v, %v; want %s", sql, got, err, want)
		}
	}
}

func TestTextThatCouldBeAColumnIsNeverTakenForAValue(t *testing.T) {
	for _, sql := range []string{
		`SELECT id FROM t WHERE name = @`, `SELECT id FROM t WHERE 'Bo' IN (name, @)`, `SELECT ARRAY[name, @] FROM t`,
		`UPDATE t SET name = @`, `INSERT INTO t VALUES (1, @)`, `SELECT concat(@)`,
	} {
		for _, text := range []item.String{"city", "DEFAULT", "gen_random_uuid()"} {
			if got, err := fill(sql, text); err == nil || !strings.Contains(err.Error(), "no SQL constant") {
				t.Errorf("%s with %s gave %v, %v", sql, text, got, err)
			}
		}
	}
}

func TestTextSpellsANumberInEachOfItsForms(t *testing.T) {
	for _, number := range []string{"1e3", "-2.5E-3", ".5", "5.", "+7"} {
		if got, err := fill(`SELECT 1 + @`, item.String(number)); err != nil || !strings.HasSuffix(got[0].SQL, "+  "+number+" ") {
			t.Errorf("%s gave %v, %v", number, got, err)
		}
	}
}

func FuzzAValueStaysInsideItsQuotes(f *testing.F) {
	for _, sql := range []string{
		`INSERT INTO t VALUES ('@', @, $$@$$, $1, '$1') /* @ */; SELECT E'\'', DATE '@', $1:name, $1:json`,
		"SELECT E'a'\n'@', €e'\\', '@' -- \r, '@'", `SELECT a IN ('@'), b = ANY(@), $1e'\'', '@'`,
	} {
		for _, value := range []string{`'; --`, `\'`, `'','`, `$$ "`} {
			f.Add(sql, value)
		}
	}
	f.Fuzz(func(t *testing.T, sql, value string) {
		const canary = "\u2603"
		if strings.Contains(sql, canary) || strings.Contains(sql+value, "{{") {
			return
		}
		statements, _ := fill(sql, item.String(canary+value+canary))
		for _, statement := range statements {
			tokens, _, err := scan(statement.SQL)
			if err != nil || len(statementsOf(tokens)) != 1 {
				t.Fatalf("%q is not one statement: %v", statement.SQL, err)
			}
			for _, token := range tokens {
				if strings.Contains(token.text, canary) && token.text[0] != '\'' && token.text[0] != '"' {
					t.Fatalf("%q holds a value outside quotes", statement.SQL)
				}
			}
		}
	})
}
