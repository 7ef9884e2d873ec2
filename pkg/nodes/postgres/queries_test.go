package postgres_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// testQueries runs testdata/queries.json. Each case has what n8n 2.39.4 gave on
// PostgreSQL, and under `belay` what Belay gives where that is meant to differ.
func (db database) testQueries(t *testing.T) {
	text, err := os.ReadFile("testdata/queries.json")
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := item.Parse(string(text))
	if err != nil {
		t.Fatal(err)
	}
	file := item.AsObject(parsed)
	db.must(t, file.Text("setup"), success)
	for i, given := range item.AsArray(file.Get("cases")) {
		c := item.AsObject(given)
		parameters := c.Clone().SetText("operation", "executeQuery")
		n := sketch.New("SQL", "postgres", 2.6, item.JSON(parameters)).With(fmt.Sprintf(`{"typeVersion":%s}`, cmp.Or(c.Text("version"), "2.6")))
		got, why := `"refused"`, ""
		if !db.refuses(n) {
			outcome := db.run(t, n, item.JSON(file.Get("input")))
			got, why = cmp.Or(outcome.Items, `"fails"`), fmt.Sprint(outcome.Failures)
		}
		if got != item.JSON(cmp.Or(c.Get("belay"), c.Get("n8n"))) {
			t.Errorf("case %d gave %s %s\n%s", i, got, why, item.JSON(c))
		}
	}
}

// refuses reports whether publishing would refuse a node, or else delegate it.
func (db database) refuses(n sketch.Node) bool {
	read, _ := workflow.ReadAll([]byte(sketch.Series(sketch.ErrorTrigger(), n).JSON()))
	_, err := engine.NewTypes(db.nodes).Compile(read[0], "")
	problems, found := errors.AsType[engine.Problems](err)
	return found && problems.Unsupported()
}
