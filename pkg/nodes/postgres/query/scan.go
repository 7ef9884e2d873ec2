package query

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// mark stands for an expression while the text is read. SQL cannot hold it.
const mark = "\x00"

// letter starts a name. PostgreSQL takes every character outside ASCII for one.
const letter = `[A-Za-z_\x{80}-\x{10FFFF}]`

var (
	// expression ends at the first }}. n8n knows no escapes for the braces in SQL.
	expression = pattern(`(?s)\{\{(.*?)\}\}`)
	lexeme     = pattern(`^(?s:\s+|--[^\r\n]*|/\*|[eE]'(?:[^'\\]|''|\\.)*'|[eE]'|'(?:[^']|'')*'|"(?:[^"]|"")*"` +
		`|` + parameterPattern + `|\$(?:` + letter + `(?:` + letter + `|\d)*)?\$|` + letter + `(?:` + letter + `|[\d$])*|\d+|.)`)
)

// token is a word, a sign, a whole constant, a parameter or a mark.
type token struct {
	text string
	// word is the text in lower case.
	word string
	// gap stands for the blanks and comments before it.
	gap string
	// expression counts the expressions before it.
	expression int
}

// scan returns a query's tokens and the code of its expressions. Comments are
// dropped, so the server gets nothing but tokens whose ends have been found here.
func scan(sql string) (tokens []token, expressions []string, err error) {
	if strings.Contains(sql, mark) {
		return nil, nil, errors.New("the query holds a NUL character")
	}
	rest := expression().ReplaceAllStringFunc(sql, func(found string) string {
		expressions = append(expressions, found[2:len(found)-2])
		return mark
	})
	var next token
	for rest != "" {
		text, err := nextLexeme(rest)
		if err != nil {
			return nil, nil, err
		}
		isGap := strings.Trim(text, " \t\r\n\f") == "" || strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*")
		switch {
		case !isGap:
			next.text, next.word = text, strings.ToLower(text)
			tokens, next.gap = append(tokens, next), ""
		case strings.Contains(text, "\n") && tokens != nil && tokens[len(tokens)-1].text[0] == '\'':
			next.gap = "\n" // a plain constant can go on in the next line
		case next.gap == "":
			next.gap = " "
		}
		rest, next.expression = rest[len(text):], next.expression+strings.Count(text, mark)
	}
	return tokens, expressions, nil
}

// nextLexeme returns the start of some SQL: a token, blanks, or a whole comment.
func nextLexeme(sql string) (string, error) {
	found := lexeme().FindString(sql)
	switch {
	case found == "'" || found == `"` || strings.EqualFold(found, "e'"):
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
	case isDollarQuoted(found):
		body, _, closed := strings.Cut(sql[len(found):], found)
		if !closed {
			return "", errors.New("the query has a " + found + " that is not closed")
		}
		return sql[:len(body)+2*len(found)], nil
	}
	return found, nil
}

func isDollarQuoted(text string) bool {
	return len(text) > 1 && text[0] == '$' && strings.HasSuffix(text, "$")
}

// statementsOf cuts at each semicolon outside brackets.
func statementsOf(tokens []token) (statements [][]token) {
	start, depth := 0, 0
	for at, t := range append(tokens, token{}) {
		switch {
		case t.text == "(":
			depth++
		case t.text == ")":
			depth--
		case t.text == "" || t.text == ";" && depth <= 0:
			if at > start {
				statements = append(statements, tokens[start:at])
			}
			start = at + 1
		}
	}
	return statements
}

// pattern compiles on first use, so that a process pays nothing at start-up.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
