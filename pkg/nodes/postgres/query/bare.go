package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// anyData stands for data in what an expression's author spells. It is a constant both inside quotes and outside.
const anyData = "000"

const (
	scalarPattern   = `(?:'(?:[^']|'')*'|[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:null|true|false))`
	castPattern     = `(?:::[a-zA-Z]\w*(?:\[\])?)?`
	arrayPattern    = `(?i:array)\[\s*(?:` + scalarPattern + `(?:\s*,\s*` + scalarPattern + `)*)?\s*\]`
	constantPattern = `\s*(?:` + scalarPattern + `|` + arrayPattern + `)` + castPattern + `\s*`
)

var (
	oneConstant = pattern(`^` + constantPattern + `$`)
	constants   = pattern(`^` + constantPattern + `(?:,` + constantPattern + `)*$`)
	zeroPadded  = pattern(`^0\d+$`)
	nameEdge    = pattern(`^(?:` + letter + `|[\d$."'\x00])`)
)

// bareExpression stands outside quotes. Workflows written for n8n spell constants there, such as NULL or 'a','b'.
type bareExpression struct {
	index int
	code  string
	place place
	// takesText lets text that spells no constant be a value, and takesMany lets text spell several.
	// Only a list's elements are such text. Alone, it is a column or other SQL to n8n, and as a value it would give other rows.
	takesText, takesMany bool
	// keepsZeros makes text such as 007 a text, and not a number.
	keepsZeros bool
	// spellsData is true if the author quotes the data or joins it, and so means it to be read as constants.
	spellsData bool
	// ifEmpty, if set, takes the place of an empty list.
	ifEmpty string
}

func (p parser) bareExpression(t token) (piece, error) {
	touchesBefore := t.gap == "" && nameEdge().MatchString(p.word(-1))
	touchesAfter := nameEdge().MatchString(p.word(1)) && p.tokens[p.at+1].gap == ""
	b := bareExpression{index: t.expression, code: strings.TrimSpace(p.Expressions[t.expression]), place: p.place()}
	switch {
	case p.at == 0:
		return nil, misplaced("that gives a whole statement")
	case touchesBefore || touchesAfter:
		return nil, misplaced("as part of a name")
	case b.place == forCode || p.word(1) == "(":
		return nil, misplaced(fmt.Sprintf("in place of a name, a keyword or a clause after %.20q", p.word(-1)))
	}
	b.takesMany, b.ifEmpty = b.place == inList, p.emptyList()
	for _, spelled := range expr.Spellings(b.code, anyData, anyData) {
		if spelled == "" {
			continue
		}
		if !constants().MatchString(spelled) {
			return nil, givesSQL(b.code)
		}
		b.spellsData = b.spellsData || strings.Contains(spelled, anyData) && strings.ReplaceAll(spelled, anyData, "") != ""
		b.takesMany = b.takesMany || !oneConstant().MatchString(spelled)
	}
	if b.place == forColumnOrValue && mayGiveName(b.code) {
		return nil, node.Unsupported("{{ %.60s }} where it can mean a column or a value (put a value in quotes or in Number(), and pass a name as $1:name)", b.code)
	}
	isWholeList := b.place == inList && p.isAlone()
	b.keepsZeros = b.place != forConstant && b.place != forColumnOrValue && !isWholeList && !b.spellsData
	return b, nil
}

// mayGiveName reports whether data can leave an expression as it is, with no quotes around it.
func mayGiveName(code string) bool {
	return slices.ContainsFunc(expr.Spellings(code, "name", anyData), func(spelled string) bool { return spelled != "" && !constants().MatchString(spelled) })
}

func givesSQL(code string) error {
	return node.Unsupported("SQL that an expression gives ({{ %.60s }})", code)
}

// emptyList returns the SQL for an empty list in place of the token in hand, or "" if there is none.
func (r *reader) emptyList() string {
	switch {
	case r.next != inList || !r.isAlone():
		return ""
	case r.word(-1) == "[":
		return " "
	case r.negated: // NOT IN (NULL) matches no row, and should match all
		return ""
	}
	return "NULL"
}

func (b bareExpression) sql(values Values) (string, error) {
	value := values.Expressions[b.index]
	list, isList := value.(item.Array)
	switch {
	case value == nil: // as NULL, a field's misspelled name would wipe a column in silence
		return "", fmt.Errorf("{{ %.60s }} gives undefined; write ?? null after it if NULL is meant", b.code)
	case isList && b.place == inAny:
		return apart(quote(ArrayText(list))), nil
	case b.place != inList:
		return b.spell(value)
	case isList && len(list) == 0, value == item.String(""):
		if b.ifEmpty == "" {
			return "", fmt.Errorf("{{ %.60s }} gives an empty list, which the query cannot take there", b.code)
		}
		return b.ifEmpty, nil
	case !isList:
		return b.spell(value)
	}
	spelled := make([]string, len(list))
	b.takesText, b.keepsZeros, b.takesMany = !b.spellsData, !b.spellsData, false
	for i, element := range list {
		var err error
		if spelled[i], err = b.spell(element); err != nil {
			return "", err
		}
	}
	return strings.Join(spelled, ","), nil
}

func (b bareExpression) spell(value item.Value) (string, error) {
	text, isText := value.(item.String)
	switch {
	case isText && b.keepsZeros && zeroPadded().MatchString(string(text)):
	case isText && oneConstant().MatchString(string(text)), isText && b.takesMany && constants().MatchString(string(text)):
		return apart(string(text)), nil
	case isText && !b.takesText:
		return "", fmt.Errorf("{{ %.60s }} gives text that is no SQL constant; put the expression in quotes for a value, or pass a name as $1:name", b.code)
	}
	return apart(constant(value)), nil
}
