package query

import (
	"slices"
	"strings"
)

// place is what an expression outside quotes can be, by where it stands.
type place int

const (
	// forCode is for a name, a keyword or a clause.
	forCode place = iota
	// forColumnOrValue is where an author may well mean a column, so the expression must show that it gives a constant.
	forColumnOrValue
	// forConstant is where a number is wanted.
	forConstant
	// forValue takes a constant of any type.
	forValue
	// inList is in IN (...) or ARRAY[...], which take any number of values.
	inList
	// inAny is in ANY (...) or ALL (...), which take one array.
	inAny
)

// bracket is an open bracket, or the statement itself.
type bracket struct {
	// clause is the keyword of the clause that is being read. A bracket starts in that of its surroundings.
	clause string
	// first and later are the places of what follows the bracket, and of what follows a comma in it.
	first, later place
	// owner is the bracket in which the clause began.
	owner *bracket
	// mayNameColumn is set once the select list has an expression that is a value only if no FROM follows.
	mayNameColumn bool
	// inBetween is set from a BETWEEN until its AND.
	inBetween bool
}

// reader follows a statement's tokens, as far as it takes to tell a value's place from that of code.
type reader struct {
	tokens []token
	// at is the index of the token in hand.
	at   int
	open []*bracket
	// readsTable is false of a statement that has no columns to name.
	readsTable bool
	// negated is set from the first NOT on.
	negated bool
	// next is the place after the token before, and operand is the one before that.
	next, operand place
}

func newReader(tokens []token) *reader {
	whole := &bracket{}
	whole.owner = whole
	readsTable := slices.ContainsFunc(tokens, func(t token) bool { return t.word == "from" || t.word == "update" })
	return &reader{tokens: tokens, open: []*bracket{whole}, readsTable: readsTable}
}

// word returns a token near the one in hand, or "".
func (r *reader) word(offset int) string {
	if at := r.at + offset; at >= 0 && at < len(r.tokens) {
		return r.tokens[at].word
	}
	return ""
}

func (r *reader) inside() *bracket { return r.open[len(r.open)-1] }

// isAlone reports whether the token in hand is all that its brackets hold.
func (r *reader) isAlone() bool { return among(r.word(-1), "( [") && among(r.word(1), ") ]") }

func among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

// place returns that of the token in hand.
func (r *reader) place() place {
	b := r.inside()
	startsResult := b.clause == "select" && among(r.word(-1), "select distinct , (") && r.word(-2) != "extract"
	if r.next == forCode && startsResult {
		b.owner.mayNameColumn = true
		if b != b.owner {
			return r.argument()
		}
		return forConstant
	}
	return r.next
}

// argument is the place of a function's argument.
func (r *reader) argument() place {
	if r.readsTable {
		return r.besideColumns()
	}
	return forValue
}

// besideColumns is the place of an operand that could be one of a table's columns, if the clause has any.
func (r *reader) besideColumns() place {
	if r.readsTable && !among(r.inside().clause, "from join call values") {
		return forColumnOrValue
	}
	return forConstant
}

// advance takes in the token in hand.
func (r *reader) advance() error {
	b, word := r.inside(), r.word(0)
	startsClause := among(word, "select from join where having by values set into on returning call using") && r.word(-1) != "distinct"
	switch {
	case word == "(" || word == "[":
		r.open = append(r.open, r.enter())
	case (word == ")" || word == "]") && len(r.open) > 1:
		r.open = r.open[:len(r.open)-1]
	case word == "from" && startsClause && b.mayNameColumn:
		return misplaced("in place of a column")
	case startsClause:
		*b = bracket{clause: word, owner: b, mayNameColumn: b.mayNameColumn && word == "into"}
	}
	r.operand, r.next = r.next, r.placeAfter(word)
	b.inBetween = word == "between" || b.inBetween && word != "and"
	r.negated = r.negated || word == "not"
	r.at++
	return nil
}

// enter describes the bracket that the token in hand opens.
func (r *reader) enter() *bracket {
	outer, before := r.inside(), r.word(-1)
	b := &bracket{clause: outer.clause, owner: outer.owner}
	isCall := name().MatchString(before) && r.next == forCode
	switch {
	case among(before, "in array"):
		b.first, b.later = inList, inList
	case among(before, "any all some"):
		b.first = inAny
	case outer.clause == "values" && outer.owner == outer && among(before, "values ,"):
		b.first, b.later = forValue, forValue
	case r.word(0) == "[":
		b.first, b.later = forConstant, forConstant
	case before == "extract" || among(outer.clause, "into using") || among(before, "conflict on over"):
	case r.next == forValue || r.next == inList: // a row, or brackets around a value
		b.first, b.later = forValue, forValue
	case r.next == forConstant && r.readsTable:
		b.first, b.later = forConstant, forConstant
	case r.next != forCode, isCall && r.operand != forCode, isCall && among(outer.clause, "from join call"):
		b.first, b.later = r.argument(), r.argument()
	case isCall:
		b.later = r.argument()
	}
	return b
}

var name = pattern(`^` + letter)

func (r *reader) placeAfter(word string) place {
	b := r.inside()
	switch {
	case word == "(" || word == "[":
		return b.first
	case word == ",":
		return b.later
	case among(word, "= < > ~ like ilike between"), word == "and" && b.inBetween, word == "from" && r.word(-1) == "distinct":
		return forValue
	case word == "*" && among(r.word(-1), "select returning , . ("):
		return forCode
	case among(word, "| then else"), among(word, "+ - * / % ^") && among(b.clause, "select by returning"):
		return r.besideColumns()
	case among(word, "+ - * / % ^ & ? limit offset interval default escape zone"):
		return forConstant
	case word == "to" && r.tokens[0].word == "set", among(word, "first next") && r.word(-1) == "fetch", word == "with" && among(r.word(-1), "start restart"):
		return forConstant
	}
	return forCode
}
