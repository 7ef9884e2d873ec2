package console_test

import (
	"strings"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

func oddNamesStayTextAndOddAddressesOpen(s scene) {
	odd := markup + " & 50%/#?" + strings.Repeat("W", 50)
	id := s.served.Deploy(named(odd, sketch.Chain(sketch.Webhook("odd", "onReceived"), sketch.Fail(odd, odd))))
	s.govern(`{name: odd, match: {workflow: ` + id + `}, labels: {note: "{{ $json.body.note }}"}}`)
	s.fire("odd", `{"note":`+item.JSON(item.String(odd))+`}`)
	letter := s.letter(id)
	pages := []struct{ name, path string }{
		{"overview", ""},
		{"executions", "executions?workflow=" + id},
		{"letters", "dead-letters?workflow=" + id + "&groups=-7&after=x"},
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
