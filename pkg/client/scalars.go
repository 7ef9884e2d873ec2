package client

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
)

// ID names an execution or a dead letter. In JSON it is a string of digits, and null if it is 0.
type ID uint64

// ParseID reads an id as the API writes it.
func ParseID(text string) (ID, error) {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("an id is a number, not %q", text)
	}
	return ID(id), nil
}

// String is empty for 0.
func (id ID) String() string {
	if id == 0 {
		return ""
	}
	return strconv.FormatUint(uint64(id), 10)
}

// MarshalJSON implements json.Marshaler.
func (id ID) MarshalJSON() ([]byte, error) { return quotedOrNull(id.String()), nil }

// UnmarshalJSON also takes a number.
func (id *ID) UnmarshalJSON(data []byte) (err error) {
	if string(data) != "null" {
		*id, err = ParseID(string(bytes.Trim(data, `"`)))
	}
	return err
}

// Time is a moment. In JSON it is in UTC with milliseconds, and null if it is zero.
type Time struct{ time.Time }

// String is empty for the zero time.
func (t Time) String() string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return quotedOrNull(t.String()), nil }

func quotedOrNull(text string) []byte {
	if text == "" {
		return []byte("null")
	}
	return strconv.AppendQuote(nil, text)
}
