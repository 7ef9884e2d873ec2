package query

import (
	"fmt"
	"strconv"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

const parameterPattern = `\$([1-9]\d{0,4})(:(?:name|alias|json|csv|list|raw|value)\b|[~^#])?`

var parameter = pattern(parameterPattern)

// parameterOf reads $1:name and the like.
func parameterOf(text string) (number int, filter string) {
	parts := parameter().FindStringSubmatch(text)
	number, _ = strconv.Atoi(parts[1])
	switch parts[2] {
	case "~", ":alias":
		return number, ":name"
	case ":list":
		return number, ":csv"
	case "#":
		return number, ":value"
	case "^":
		return number, ":raw"
	}
	return number, parts[2]
}

// bareParameter is a $n outside quotes.
type bareParameter struct {
	number int
	filter string
	// inAny and castsToJSON say what a list is wanted as.
	inAny, castsToJSON bool
	ifEmpty            string
}

func (p parser) bareParameter(text string) (piece, error) {
	number, filter := parameterOf(text)
	if filter == ":raw" || filter == ":value" {
		return nil, node.Unsupported("the unescaped parameter %s", text)
	}
	p.Parameters = max(p.Parameters, number)
	return bareParameter{number, filter, p.next == inAny, p.castsToJSON(), p.emptyList()}, nil
}

func (b bareParameter) sql(values Values) (string, error) {
	if b.number > len(values.Parameters) {
		return "", fmt.Errorf("the query uses $%d, and Query Parameters gives %d", b.number, len(values.Parameters))
	}
	value := values.Parameters[b.number-1]
	list, isList := value.(item.Array)
	if !isList {
		list = item.Array{value}
	}
	switch {
	case b.filter == ":name" && value == item.String("*"):
		return apart("*"), nil
	case b.filter == ":name":
		return apart(Names(each(list, item.Text)...)), nil
	case b.filter == ":csv" && len(list) == 0 && b.ifEmpty != "":
		return b.ifEmpty, nil
	case b.filter == ":csv":
		return apart(each(list, typedConstant)...), nil
	case b.filter == ":json" && !item.IsMissing(value):
		return apart(quote(item.JSON(value))), nil
	case isList && b.castsToJSON:
		return apart(constant(value)), nil
	case isList && b.inAny:
		return apart(quote(ArrayText(list))), nil
	}
	return apart(typedConstant(value)), nil
}
