package query

import (
	"crypto/rand"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

var (
	holeInText = pattern(`\x00|` + parameterPattern)
	// quotedJoin finds the quotes and the comma in list.join("','").
	quotedJoin     = pattern("(\\.join\\(\\s*[\"'`][^\"'`\\\\]*)\\\\?'\\s*,\\s*\\\\?'")
	quotedComma    = pattern(`'\s*,\s*'`)
	wholeParameter = pattern(`^'\$\d+'$`)
	goesOn         = pattern(`^[\w$]`)
)

// quoted is a string constant with holes in it. It becomes several if an expression joins a list with "','".
type quoted struct {
	// texts are those around the holes.
	texts []string
	holes []textHole
	// doubled is true in '...', where a workflow written for n8n doubles a value's quotes itself.
	doubled bool
	// separator is what the joins have been made to put between elements. No data can guess it.
	separator string
	// mayBeJoined is true of IN ('{{ list }}'), also beside other elements, for which an earlier node can have done the join.
	mayBeJoined bool
	castsToJSON bool
}

// textHole is an expression, or else a $n.
type textHole struct {
	expression, parameter int
	// written is the $n, which stays if the node has no such parameter.
	written string
	// needsNumber is true of a $n that more letters follow. It is a unit as in '$1px', or else no parameter, as in a password's hash.
	needsNumber bool
}

func (p parser) quoted(t token) (piece, error) {
	if p.QuotedAsText && wholeParameter().MatchString(t.text) {
		return written(t.text), nil
	}
	q := quoted{doubled: t.text[0] == '\'', castsToJSON: p.castsToJSON()}
	body := strings.ReplaceAll(t.text[1:len(t.text)-1], "''", "'")
	if !q.doubled {
		tag := strings.IndexByte(t.text[1:], '$') + 2
		body = t.text[tag : len(t.text)-tag]
	}
	q.mayBeJoined = q.doubled && body == mark && p.next == inList && among(p.word(1), ", ) ]")
	start, expression := 0, t.expression
	for _, span := range holeInText().FindAllStringIndex(body, -1) {
		hole, err := textHole{expression: expression}, error(nil)
		if found := body[span[0]:span[1]]; found != mark {
			hole, err = p.parameterInText(found, body[span[1]:])
		} else if expression++; q.doubled {
			err = q.adoptJoins(&p.Expressions[hole.expression])
		}
		if err != nil {
			return nil, err
		}
		q.texts, q.holes, start = append(q.texts, body[start:span[0]]), append(q.holes, hole), span[1]
	}
	q.texts = append(q.texts, body[start:])
	return q, nil
}

func (p parser) parameterInText(found, following string) (textHole, error) {
	number, filter := parameterOf(found)
	if p.HasParameters && filter != "" && filter != ":value" {
		return textHole{}, node.Unsupported("the parameter %s inside quotes", found)
	}
	hole := textHole{parameter: number, written: found, needsNumber: filter == "" && goesOn().MatchString(following)}
	if !hole.needsNumber {
		p.Parameters = max(p.Parameters, number)
	}
	return hole, nil
}

// adoptJoins rewrites an expression so that the quotes which its author wrote can be told from those in the data.
func (q *quoted) adoptJoins(code *string) error {
	original := strings.TrimSpace(*code)
	if quotedJoin().MatchString(*code) {
		if q.separator == "" {
			q.separator = newSeparator()
		}
		*code, q.mayBeJoined = quotedJoin().ReplaceAllString(*code, "${1}"+q.separator), false
	}
	for _, spelled := range expr.Spellings(*code, anyData, anyData) {
		if strings.Count(strings.ReplaceAll(spelled, "''", ""), "'") > 1 {
			return givesSQL(original)
		}
	}
	return nil
}

func (q quoted) sql(values Values) (string, error) {
	var whole strings.Builder
	for i, hole := range q.holes {
		whole.WriteString(q.texts[i] + q.text(hole, values))
	}
	texts := []string{whole.String() + q.texts[len(q.holes)]}
	switch {
	case q.separator != "":
		texts = strings.Split(texts[0], q.separator)
	case q.mayBeJoined:
		texts = quotedComma().Split(printed(values.Expressions[q.holes[0].expression]), -1)
		for i, text := range texts {
			texts[i] = undouble(text)
		}
	}
	for i, text := range texts {
		texts[i] = quote(text)
	}
	if !q.doubled {
		return apart(texts...), nil
	}
	return strings.Join(texts, ","), nil
}

func (q quoted) text(hole textHole, values Values) string {
	if hole.parameter > 0 {
		return hole.parameterText(values.Parameters)
	}
	switch value := values.Expressions[hole.expression]; {
	case field.IsComposite(value) && (q.castsToJSON || holdsObjects(value)):
		return item.JSON(value)
	case q.doubled:
		return undouble(printed(value))
	default:
		return printed(value)
	}
}

func (h textHole) parameterText(parameters []item.Value) string {
	if h.parameter > len(parameters) || h.needsNumber && item.TypeName(parameters[h.parameter-1]) != "number" {
		return h.written
	}
	return printed(parameters[h.parameter-1])
}

// printed is a value as n8n puts it into SQL, except that an object is its JSON and not [object Object].
func printed(value item.Value) string {
	switch {
	case item.IsMissing(value):
		return item.TypeName(value)
	case holdsObjects(value):
		return item.JSON(value)
	}
	return item.Text(value)
}

func holdsObjects(value item.Value) bool {
	return item.AsObject(value) != nil || slices.ContainsFunc(item.AsArray(value), holdsObjects)
}

// undouble reads text in which every quote is doubled as the workflow's own escaping.
func undouble(text string) string {
	if strings.Contains(strings.ReplaceAll(text, "''", ""), "'") {
		return text
	}
	return strings.ReplaceAll(text, "''", "'")
}

// newSeparator returns text that a change of case or an escape leaves as it is.
func newSeparator() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return "~" + strconv.FormatUint(binary.BigEndian.Uint64(random[:]), 10) + "_"
}
