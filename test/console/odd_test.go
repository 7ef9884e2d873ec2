package console_test

import (
	"strings"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

func oddNamesStayTextAndOddAddressesOpen(s scene) {
	odd := markup + " & 50%/#?" + strings.Repeat("W", 50)
	id := s.served.Deploy(named(odd, sketch.Series(sketch.Webhook("odd", "onReceived"), sketch.Fail(odd, odd))))
	s.govern(`{name: odd, match: {workflow: ` + id + `}, labels: {note: "{{ $json.body.note }}"}}`)
	s.fire("odd", `{"note":`+item.JSON(item.String(odd))+`}`)
	letter := s.letter(id)
	pages := []struct{ name, path string }{
		{"overview", ""},
		{"executions", "executions?workflow=" + id},
		{"letters", "dead-letters?workflow=" + id + "&groups=-7"},
		{"workflows", "workflows"},
		{"workflow", "workflows/" + id},
		{"run", "executions/" + letter + "?run=-5&item=99999999999&try=0&timeline=x"},
		{"node", "executions/" + letter + "?node=nowhere"},
		{"letter", "dead-letters/" + letter},
	}
	for _, page := range pages {
		s.visit(page.path)
		s.sees("main", "<img src=x")
		s.holds(`!$("main img")`)
		s.fits("odd-" + page.name)
	}
	s.click("#labels .label", "note=<img")
	s.sees("h1", "Executions 1")
	s.sees("#row-"+letter, "note=<img")
}

// The browser adds an ellipsis of its own to a name that is too high for its box.
func aLongNameOnTheCanvasIsCutOnce(s scene) {
	wide, wordy := strings.Repeat("W", 200)+" one", "Synchronise warehouse reservations internationally, number two"
	s.visit("workflows/" + s.deploy("long", sketch.NoOp(wide), sketch.NoOp(wordy)))
	s.sees("#node-1 .name", " one")
	s.sees("#node-2 .name", " two")
	s.holds(`$$("#node-1 .name, #node-2 .name").every((name) => name.textContent.split("…").length === 2 &&
		name.scrollHeight <= name.clientHeight + 1 && name.scrollWidth <= name.clientWidth + 1 && name.clientHeight <= 48)`)
	s.fits("long-names")
}
