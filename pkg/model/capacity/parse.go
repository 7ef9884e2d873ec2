package capacity

import (
	"context"
	"errors"

	"github.com/belay-engine/belay/pkg/model/item"
)

// ParseJSON is item.Parse for text from outside, whose value can be thirty times its size. It first waits for room, and for a processor.
func ParseJSON(ctx context.Context, text string) (item.Value, error) {
	const mostGrowth = 32
	if len(text) < Step/mostGrowth {
		return item.Parse(text)
	}
	loan, size := Borrow(ctx), item.ParsedSize(text)
	defer loan.Keep(size)
	if err := loan.Cover(ctx, size); err != nil {
		return nil, err
	}
	turn := TurnFor(ctx, len(text))
	defer turn.End()
	if err := turn.Begin(ctx); err != nil {
		return nil, err
	}
	return item.Parse(text)
}

// IsSyntaxError reports whether ParseJSON failed because of the text, and not for lack of room.
func IsSyntaxError(err error) bool {
	_, is := errors.AsType[*item.SyntaxError](err)
	return is
}
