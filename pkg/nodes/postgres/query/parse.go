// Package query turns SQL with expressions and $1 parameters into statements in which each value is a constant.
//
// A value is quoted for the place that the query gives it, and is not bound. PostgreSQL takes no parameter in SET,
// in NOTIFY or after a type's name, and does not see that two are equal, as GROUP BY needs. The quoting holds on a
// connection that has standard_conforming_strings on and speaks UTF-8.
package query

import (
	"errors"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Query is SQL that has been cut into statements, with a hole for each value.
type Query struct {
	statements [][]piece
	// Expressions is the code that gives the values, in order.
	Expressions []string
	// Parameters is the highest n of any $n that may want a value.
	Parameters int
}

// Options say what $n means in a query.
type Options struct {
	// HasParameters is false if the node gives none. A $n is then the server's to read, as in a function's body.
	HasParameters bool
	// QuotedAsText keeps '$1' as it is written.
	QuotedAsText bool
}

// Values are those of a query's Expressions and of its $n, for one item.
type Values struct{ Expressions, Parameters []item.Value }

// piece is a token, which is written SQL or else a hole.
type piece interface {
	sql(Values) (string, error)
}

type written string

func (w written) sql(Values) (string, error) { return string(w), nil }

// Fill returns the statements for one item.
func (q *Query) Fill(values Values) ([]Statement, error) {
	statements := make([]Statement, len(q.statements))
	for i, pieces := range q.statements {
		var b Builder
		for _, piece := range pieces {
			sql, err := piece.sql(values)
			if err != nil {
				return nil, err
			}
			if strings.Contains(sql, mark) {
				return nil, errors.New("a value for the query holds a NUL character, which PostgreSQL does not take")
			}
			b.Write(sql)
		}
		statements[i] = b.Statement()
	}
	return statements, nil
}

// Parse reads a query. It refuses one in which an expression or a parameter is code.
func Parse(sql string, options Options) (*Query, error) {
	tokens, expressions, err := scan(sql)
	if err != nil {
		return nil, err
	}
	q := &Query{Expressions: expressions}
	for _, statement := range statementsOf(tokens) {
		p := parser{q, options, newReader(statement)}
		pieces, err := p.pieces()
		if err != nil {
			return nil, err
		}
		q.statements = append(q.statements, pieces)
	}
	if q.statements == nil {
		return nil, errors.New("the query is empty")
	}
	return q, nil
}

// parser reads one statement of a query.
type parser struct {
	*Query
	Options
	*reader
}

func (p parser) pieces() (pieces []piece, err error) {
	for at, t := range p.tokens {
		next, err := p.piece(t)
		if err == nil {
			err = p.advance()
		}
		if err != nil {
			return nil, err
		}
		if at > 0 && t.gap != "" {
			pieces = append(pieces, written(t.gap))
		}
		pieces = append(pieces, next)
	}
	return slices.Clip(pieces), nil
}

func (p parser) piece(t token) (piece, error) {
	found := parameter().FindString(t.text)
	hasParameter := found != "" && p.HasParameters
	switch {
	case t.word == "atomic" && p.word(-1) == "begin":
		return nil, node.Unsupported("BEGIN ATOMIC in the query")
	case t.text == mark:
		return p.bareExpression(t)
	case t.text == found && (p.HasParameters || !among(p.tokens[0].word, "create prepare")):
		return p.bareParameter(found)
	case !hasParameter && !strings.Contains(t.text, mark):
		return written(t.text), nil
	case t.text[0] != '\'' && !isDollarQuoted(t.text):
		return nil, misplaced("inside a name or an E'' string")
	case p.tokens[0].word == "do" || among(p.word(-1), "as program"):
		return nil, misplaced("inside a block of code")
	}
	return p.quoted(t)
}

func misplaced(where string) error {
	return node.Unsupported("an expression or parameter %s in the query (pass a name as $1:name, and a value in quotes or as $1)", where)
}

// castsToJSON reports whether the token in hand is followed by ::json or ::jsonb.
func (r *reader) castsToJSON() bool {
	return r.word(1) == ":" && r.word(2) == ":" && among(r.word(3), "json jsonb") && r.word(4) != "["
}
