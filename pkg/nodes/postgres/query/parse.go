// Package query turns SQL with expressions and $1 parameters into statements
// whose values are all bound. No value ever becomes part of a statement's text,
// but for a name that the query asks for with $1:name, which is quoted.
package query

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/belay-engine/belay/pkg/node"
)

// mark stands for an expression while the text is read. SQL cannot hold it.
const mark = "\x00"

// Query is SQL that has been cut into statements, with a hole for each value.
type Query struct {
	statements [][]piece
	// Parameters is the highest n of any $n.
	Parameters int
}

// piece is written SQL, or else a hole.
type piece struct {
	sql  string
	hole *hole
}

// hole is a $n, a bare expression, or a string constant with expressions in it.
type hole struct {
	// parameter counts from 1; without one, expression is the index of the hole's first.
	parameter, expression int
	// texts are those around the expressions of a string constant.
	texts []string
	// quoted is true in '...', where a workflow written for n8n doubles a value's quotes itself.
	quoted bool
	// cast is the type written before a constant, as in INTERVAL '...'.
	cast             string
	list, name, json bool
}

var (
	token = pattern(`^(?s:\s+|--[^\n]*|/\*|[eE]'(?:[^'\\]|''|\\.)*'|'(?:[^']|'')*'|"(?:[^"]|"")*"` +
		`|\$\d+(?::(?:name|alias|json|csv|list|raw|value)\b|[~^#])?|\$(?:[\pL_]\w*)?\$|[\pL_][\pL\pN_$]*|\d+|.)`)
	rawParameter = pattern(`\$\d+(:raw|:value|\^|#)`)
	parameter    = pattern(`^\$(\d{1,5})(\D*)$`)
	wordEdge     = pattern(`^[\pL\pN_$."'\x00]`)
)

// nextToken returns the start of some SQL: a word, a sign, blanks, or a whole comment or constant.
func nextToken(sql string) (string, error) {
	found := token().FindString(sql)
	switch {
	case found == "'" || found == `"`:
		return "", errors.New("the query has a quote that is not closed")
	case found == "/*":
		for depth, at := 1, 2; at+1 < len(sql); at++ {
			switch sql[at : at+2] {
			case "/*":
				depth, at = depth+1, at+1
			case "*/":
				if depth, at = depth-1, at+1; depth == 0 {
					return sql[:at+1], nil
				}
			}
		}
		return "", errors.New("the query has a comment that is not closed")
	case len(found) > 1 && found[0] == '$' && strings.HasSuffix(found, "$"):
		body, _, closed := strings.Cut(sql[len(found):], found)
		if !closed {
			return "", errors.New("the query has a " + found + " that is not closed")
		}
		return sql[:len(body)+2*len(found)], nil
	}
	return found, nil
}

// parser holds the statement that is being read.
type parser struct {
	Query
	pieces []piece
	// words are the statement's tokens so far in lower case, without blanks and comments.
	words       []string
	depth       int
	expressions int
}

// Parse reads the texts around a query's expressions. It refuses an expression where SQL takes no value.
func Parse(written []string) (*Query, error) {
	if strings.Contains(strings.Join(written, ""), mark) {
		return nil, errors.New("the query holds a NUL character")
	}
	var p parser
	previous := ""
	for rest := strings.Join(written, mark); rest != ""; {
		text, err := nextToken(rest)
		if err != nil {
			return nil, err
		}
		rest = rest[len(text):]
		if text == mark && (wordEdge().MatchString(previous) || wordEdge().MatchString(rest)) {
			return nil, misplaced("as part of a name")
		}
		if err := p.add(text); err != nil {
			return nil, err
		}
		p.expressions, previous = p.expressions+strings.Count(text, mark), text
	}
	if p.endStatement(); p.statements == nil {
		return nil, errors.New("the query is empty")
	}
	return &p.Query, nil
}

func misplaced(where string) error {
	return node.Unsupported("an expression %s in the query (values are bound; pass a name as $1:name)", where)
}

func (p *parser) endStatement() {
	if p.words != nil {
		p.statements = append(p.statements, p.pieces)
	}
	p.pieces, p.words = nil, nil
}

// after reports whether the statement so far ends in some words.
func (p *parser) after(words ...string) bool {
	return slices.Equal(p.words[max(len(p.words)-len(words), 0):], words)
}

func (p *parser) afterAny(words ...string) bool {
	return p.words != nil && slices.Contains(words, p.words[len(p.words)-1])
}

func (p *parser) add(text string) (err error) {
	next, word := piece{sql: text}, strings.ToLower(text)
	switch {
	case strings.TrimSpace(text) == "", strings.HasPrefix(text, "--"), strings.HasPrefix(text, "/*"):
		if p.words != nil {
			p.pieces = append(p.pieces, piece{sql: " "})
		}
		return nil
	case text == ";" && p.depth <= 0:
		p.endStatement()
		return nil
	case text == "(":
		p.depth++
	case text == ")":
		p.depth--
	case word == "atomic" && p.after("begin"):
		return node.Unsupported("BEGIN ATOMIC in the query")
	case (text[0] == '\'' || !strings.HasSuffix(text, "$")) && rawParameter().MatchString(text):
		return node.Unsupported("the unescaped parameter %s", rawParameter().FindString(text))
	case parameter().MatchString(text):
		next.hole = p.parameterHole(parameter().FindStringSubmatch(text))
	case text == mark:
		next.hole, err = p.bareHole()
	case strings.Contains(text, mark):
		next.hole, err = p.constantHole(text)
	}
	p.pieces, p.words = append(p.pieces, next), append(p.words, word)
	return err
}

func (p *parser) parameterHole(match []string) *hole {
	number, _ := strconv.Atoi(match[1])
	number, filter := max(number, 1), match[2]
	p.Parameters = max(p.Parameters, number)
	return &hole{
		parameter: number, json: filter == ":json",
		name: filter == ":name" || filter == ":alias" || filter == "~", list: filter == ":csv" || filter == ":list",
	}
}

func (p *parser) bareHole() (*hole, error) {
	switch {
	case p.words == nil:
		return nil, misplaced("that gives a whole statement")
	case p.afterAny("from", "into", "update", "join", "table", "by") && !p.after("distinct", "from"):
		return nil, misplaced("in place of a name")
	case p.afterAny("where", "values", "set"):
		return nil, misplaced("that gives a whole clause")
	}
	return &hole{expression: p.expressions, list: p.after("in", "(") || p.after("array", "[")}, nil
}

func (p *parser) constantHole(text string) (*hole, error) {
	h := &hole{expression: p.expressions, quoted: text[0] == '\''}
	switch {
	case h.quoted:
		text = strings.ReplaceAll(text[1:len(text)-1], "''", "'")
	case text[0] == '$' && !p.afterAny("do", "as"):
		tag := strings.IndexByte(text[1:], '$') + 2
		text = text[tag : len(text)-tag]
	default:
		return nil, misplaced("inside a name, an E'' string or a block of code")
	}
	h.texts = strings.Split(text, mark)
	if p.afterAny("interval", "date", "time", "timestamp", "timestamptz", "json", "jsonb", "uuid", "numeric") {
		h.cast = p.words[len(p.words)-1]
		for at, before := range slices.Backward(p.pieces) {
			if before.sql != " " {
				p.pieces = p.pieces[:at]
				break
			}
		}
	}
	return h, nil
}

// pattern compiles on first use, so that a process pays nothing at start-up.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
