package pb

import (
	"strings"

	"google.golang.org/protobuf/proto"
)

// Name is the status as n8n's API spells it.
func (s Status) Name() string { return strings.ToLower(strings.TrimPrefix(s.String(), "STATUS_")) }

// Ended reports whether the status is final.
func (s Status) Ended() bool {
	return s == Status_STATUS_SUCCESS || s == Status_STATUS_ERROR || s == Status_STATUS_CANCELED
}

// Sampled reports whether the span's trace is recorded.
func (c *SpanContext) Sampled() bool { return c.GetFlags()&1 != 0 }

// Name is the state as the API spells it.
func (s LetterState) Name() string {
	if s == LetterState_LETTER_STATE_UNSPECIFIED {
		return "open"
	}
	return strings.ToLower(strings.TrimPrefix(s.String(), "LETTER_STATE_"))
}

// Tree returns the id of the execution that a trigger started, from which this one descends.
func (s *Summary) Tree() uint64 {
	if len(s.Ancestors) == 0 {
		return s.Id
	}
	return s.Ancestors[0].Id
}

// Blank returns a copy with nothing that came from the execution's data.
func (s *Summary) Blank() *Summary {
	blank := proto.CloneOf(s)
	blank.ErrorMessage, blank.Labels = "", nil
	return blank
}

// HasEnded reports whether the undo is done or has failed.
func (u *Undo) HasEnded() bool { return u.State == Undo_STATE_DONE || u.State == Undo_STATE_FAILED }

// Name is the word for how an approval stands.
func (s Approval_State) Name() string {
	if s == Approval_STATE_UNSPECIFIED {
		return "waiting"
	}
	return strings.ToLower(strings.TrimPrefix(s.String(), "STATE_"))
}
