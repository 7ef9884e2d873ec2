package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
)

// Value reads a variable into its field, and shows what the field holds.
type Value struct {
	Set  func(string) error
	Show func() string
}

func bind[T comparable](into *T, parse func(string) (T, error), show func(T) string) Value {
	return Value{
		Set: func(text string) (err error) {
			*into, err = parse(text)
			return err
		},
		Show: func() string {
			var unset T
			if *into == unset {
				return ""
			}
			return show(*into)
		},
	}
}

func same(text string) string { return text }

func text(into *string) Value {
	return bind(into, func(text string) (string, error) { return text, nil }, same)
}

func key(into *string) Value {
	return bind(into, func(text string) (string, error) {
		if len(text) < MinKeyLength {
			return "", fmt.Errorf("needs %d characters or more, and has %d", MinKeyLength, len(text))
		}
		return text, nil
	}, same)
}

func address(into *string) Value {
	return bind(into, func(text string) (string, error) {
		if parsed, err := url.Parse(text); err != nil || parsed.Host == "" {
			return "", fmt.Errorf("must be a URL such as https://belay.example.com, not %q", text)
		}
		return strings.TrimRight(text, "/"), nil
	}, same)
}

func count[T int | int64](into *T) Value {
	return bind(into, func(text string) (T, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("must be a whole number from 1, not %q", text)
		}
		return T(n), nil
	}, func(n T) string { return strconv.Itoa(int(n)) })
}

func size[T int | int64](into *T) Value {
	return bind(into, func(text string) (T, error) {
		n, err := humanize.ParseBytes(text)
		if err != nil || n < 1 || n > math.MaxInt64/4 {
			return 0, fmt.Errorf("must be a size such as 16MiB, not %q", text)
		}
		return T(n), nil
	}, func(n T) string { return strings.NewReplacer(".0", "", " ", "").Replace(humanize.IBytes(uint64(n))) })
}

func duration(into *time.Duration) Value {
	return bind(into, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return 0, fmt.Errorf("must be a time such as 30s or 24h, not %q", text)
		}
		return d, nil
	}, func(d time.Duration) string { return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String()) })
}

func seconds(into *time.Duration) Value {
	return bind(into, func(text string) (time.Duration, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return 0, fmt.Errorf("must be a whole number of seconds, not %q", text)
		}
		return time.Duration(max(n, 0)) * time.Second, nil
	}, time.Duration.String)
}

func zone(into **time.Location) Value { return bind(into, time.LoadLocation, (*time.Location).String) }

func level(into *slog.Level) Value {
	return Value{
		Set:  func(text string) error { return into.UnmarshalText([]byte(text)) },
		Show: func() string { return strings.ToLower(into.String()) },
	}
}

func dispatch(eachNode *bool) Value { return either(eachNode, "run", "node") }

func logFormat(json *bool) Value { return either(json, "text", "json") }

// either reads a choice between the usual word and another, which sets the field.
func either(into *bool, usual, other string) Value {
	return Value{
		Set: func(text string) error {
			if *into = text == other; text != other && text != usual {
				return fmt.Errorf("must be %s or %s, not %q", usual, other, text)
			}
			return nil
		},
		Show: func() string {
			if *into {
				return other
			}
			return usual
		},
	}
}

func allowed(into *item.Object, getenv func(string) string) Value {
	return Value{
		Set: func(text string) error {
			for name := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
				if strings.HasPrefix(name, "BELAY_") {
					return errors.New("cannot name Belay's own variables, which hold its keys")
				}
				into.SetText(name, getenv(name))
			}
			return nil
		},
		Show: func() string { return strings.Join(into.Keys(), ",") },
	}
}

func hosts(into **policy.AllowList) Value {
	return bind(into, policy.ParseAllowList, (*policy.AllowList).String)
}
