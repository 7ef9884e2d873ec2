package console

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator/view"
	"github.com/belay-engine/belay/pkg/store/history"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"number": number, "counted": counted, "percent": percent, "span": span, "shorten": shorten, "outcome": outcome, "took": took,
		"abridge":      abridge,
		"at":           view.Time,
		"doubtState":   view.DoubtState,
		"tokens":       view.TokensInWords,
		"decision":     view.DecisionInWords,
		"indented":     indented,
		"milliseconds": milliseconds,
		"readable":     readable,
		"total":        total,
		"next":         func(index int) int { return index + 1 },
		"json":         func(text string) string { return item.JSON(item.String(text)) },
		"join":         strings.Join,
		"segment":      url.PathEscape,
	}
}

// integer takes a count of any integer type, as templates give them.
func integer(count any) int64 { return reflect.ValueOf(count).Convert(reflect.TypeFor[int64]()).Int() }

func number(count any) string { return humanize.Comma(integer(count)) }

func counted(count any, noun string) string {
	if integer(count) != 1 {
		noun += "s"
	}
	return number(count) + " " + noun
}

// total words a count that may have stopped short.
func total(count history.Count, noun string) string {
	if count.Partial {
		return "at least " + counted(count.Found, noun)
	}
	return counted(count.Found, noun)
}

func milliseconds(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

// percent never rounds a part to nothing or to the whole.
func percent(part, whole int64) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	if part > 0 && part < whole {
		share = min(max(share, 0.1), 99.9)
	}
	return humanize.FtoaWithDigits(share, 1) + "%"
}

func span(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
	}
	// Two units are enough.
	unit, name, part, partName := time.Minute, "min", time.Second, "s"
	if d >= time.Hour-time.Second/2 {
		unit, name, part, partName = time.Hour, "h", time.Minute, "min"
	}
	if d = d.Round(part); d%unit == 0 {
		return fmt.Sprintf("%d %s", d/unit, name)
	}
	return fmt.Sprintf("%d %s %d %s", d/unit, name, d%unit/part, partName)
}

func took(e client.Execution) string { return span(endOf(e).Sub(e.StartedAt.Time)) }

// endOf is the present for an execution that has not ended.
func endOf(e client.Execution) time.Time {
	if e.Status.Ended() {
		return e.StoppedAt.Time
	}
	return time.Now()
}

func shorten(most int, text string) string {
	for offset := range text {
		if most--; most < 0 {
			return text[:offset] + "…"
		}
	}
	return text
}

// abridge cuts a name in its middle, since long names often differ only in how they end.
func abridge(most int, name string) string {
	letters := []rune(name)
	if len(letters) <= most {
		return name
	}
	tail := most / 3
	return string(letters[:most-tail-1]) + "…" + string(letters[len(letters)-tail:])
}

// state is how something went: a class of the style sheet, and the word for it.
type state struct{ Class, Word string }

func outcome(e client.Execution) state {
	switch {
	case e.Status == client.Success && e.Handled > 0:
		return state{"handled", "Handled"}
	case e.Status == client.Success:
		return state{"success", "Succeeded"}
	case e.Status == client.Failed:
		return state{"error", "Failed"}
	case e.Status == client.Canceled:
		return state{"canceled", "Canceled"}
	case e.AwaitingApproval > 0:
		return state{"open", "Awaits approval"}
	case e.PausedBy != "":
		return state{"open", "Paused"}
	case e.WaitsFor != nil:
		return state{"open", "In line"}
	case e.Status == client.Waiting:
		return state{"open", "Waiting"}
	case e.Status == client.Queued:
		return state{"open", "Queued"}
	}
	return state{"open", "Running"}
}
