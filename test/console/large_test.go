package console_test

import (
	"fmt"
	"net/http"

	"github.com/chromedp/chromedp"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

// nightlyImport has 40 nodes with long names, which stand too close together. It prices its rows 50 at a time, and then books them all.
func nightlyImport() string {
	nodes := []sketch.Node{sketch.Webhook("import", "onReceived"), sketch.Rows()}
	for step := range 35 {
		nodes = append(nodes, sketch.NoOp(fmt.Sprintf("Tidy the supplier's records, step %d", step+1)))
	}
	w := sketch.Series(append(nodes, sketch.New("Batches", "splitInBatches", 3, `{"batchSize":50}`))...).
		Branch("Batches", 0, asNumber("Book", "count").Retrying(3, 1)).
		Branch("Batches", 1, asNumber("Price", "price").With(`{"onError":"continueRegularOutput"}`)).Wire("Price", 0, "Batches", 0)
	export, _ := item.Parse(named("Nightly import", w))
	for i, n := range item.AsArray(item.At(export, "nodes")) {
		x, y := 220*i-2000, 0
		switch {
		case i < 10:
			x, y = 110*(i%5)-500, 120*(i/5)
		case i == 39:
			x, y = x-220, 180
		}
		item.AsObject(n).Set("position", item.Array{item.Number(x), item.Number(y)})
	}
	return item.JSON(export)
}

func importRows(badCount int) string {
	return rows(5000, func(i int) string {
		price, count := "12", "1"
		if i == 1810 || i == 4003 {
			price = `"on request"`
		}
		if i == badCount {
			count = `"a few"`
		}
		return fmt.Sprintf(`{"sku":"S-%d","price":%s,"count":%s}`, i, price, count)
	})
}

// inView is a script's function that tells whether one element lies within another.
const inView = `((inner, outer) => { const [a, b] = [inner, outer].map((s) => $(s).getBoundingClientRect());
	return a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1 })`

func aLargeRunOpensOnItsFailure(s scene) {
	id := s.served.Deploy(nightlyImport())
	s.fire("import", importRows(3217))
	path := "executions/" + s.await(id, "error")
	s.visit(path)
	s.sees("#cause h2", "Book, item 3,217, try 3")
	s.sees(".items [aria-current]", "S-3217")
	s.holds(inView + `(".items [aria-current]", ".items")`)
	s.sees("#tries [aria-current]", "Try 3")
	s.sees("#timeline [aria-current]", "Book, item 3,217, try 3")
	s.sees("#failure-pager", "Failure 3 of 3")
	s.fits("large")
	theCanvasIsReadable(s, path)

	s.click("#timeline tr:has(+ [aria-current]) a", "try 2")
	s.sees("#tries [aria-current]", "Try 2")
	s.press("[")
	s.sees("#run-pager", "Run 81 of 100")
	s.click("#failure-previous", "")
	s.sees("#run-pager", "Run 37 of 100")
	s.sees("#in0-pager", "10–19 of 50")
	s.sees("#ports > :first-child [aria-current]", "S-1810")
	s.sees("#ports > :last-child [aria-current]", `"error"`)
	s.click("#to-timeline", "")
	s.sees("#timeline [aria-current]", "Price, run 37, item 10, try 1")
	s.holds(`$("#timeline [aria-current]").getBoundingClientRect().bottom <= innerHeight`)
	s.fits("loop")
	s.press("]")
	s.sees("#failure-pager", "Failure 2 of 3")

	s.script(`$("#jump [name=run]").value = 5; $("#jump [name=item]").value = 49`)
	s.click("#jump button", "Go")
	s.sees("#ports > :first-child [aria-current]", "S-249")
	s.sees("#timeline [aria-current]", "Price, run 5")
	s.visit(path + "?node=Price")
	s.sees("#run-pager", "Run 37 of 100")
}

func theCanvasIsReadable(s scene, path string) {
	for _, screen := range []func(){s.onPhone, s.onLaptop} {
		screen()
		s.visit(path)
		s.holds(inView + `(".node.error", "#drawing") && $(".node.error .name").getBoundingClientRect().height >= 14`)
	}
	s.onPhone()
	s.holds(`innerWidth === 390 && ` + inView + `(".node.error", "#drawing")`)
	s.onLaptop()
	s.holds(`innerWidth === 1280 && $$("#drawing .name").every((name) => name.scrollHeight <= name.clientHeight + 1)`)
	overlaps := must(run[string](s.browser, `const boxes = $$("#drawing :is(.name, div.kind, .body, .count), #canvas button").map((e) => [e, e.getBoundingClientRect()]);
		const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
		boxes.flatMap(([e, a], i) => boxes.slice(0, i).filter(([, b]) => meet(a, b)).map(([f]) => e.textContent + " over " + f.textContent)).join()`))
	expect(s.t, "what is printed over something else", overlaps, "")

	s.script(`window.before = { left: $("#drawing").scrollLeft, width: $(".node .body").getBoundingClientRect().width }`)
	at := must(run[[2]float64](s.browser, `const { x, y } = $(".node.handled .body").getBoundingClientRect(); [x + 20, y + 20]`))
	s.do(chromedp.DragAndDropXY(at[0], at[1], at[0]+100, at[1]))
	s.holds(`Math.abs(before.left - 100 - $("#drawing").scrollLeft) < 2`)
	s.sees("#inspector h2", "Book")
	s.click("#zoom-in", "+")
	s.holds(`$(".node .body").getBoundingClientRect().width > 1.2 * before.width`)
	s.click("#zoom-fit", "Fit")
	s.holds(inView + `("#drawing svg", "#drawing")`)
	s.visit(path + "?node=Rows")
	s.sees("#timeline", "Tidy the supplier's records, step 23")
	s.screenshot("crowded")
	s.visit(path)
}

func subWorkflowsAreListedWithTheFailedOneFirst(s scene) {
	child := s.served.Deploy(named("One row", sketch.Series(sketch.Called(), asNumber("Check", "n"))))
	parent := s.deploy("Batch", sketch.Rows(), sketch.Call("Each row", child, "each"))
	s.fire("Batch", rows(60, func(i int) string {
		if i == 55 {
			return `{"n":"none"}`
		}
		return numbered(i)
	}))
	s.visit("executions/" + s.await(parent, "error"))
	s.sees("#children h2", "56 sub-workflows 1 failed")
	s.sees("#children tbody tr:first-child", "Each row, item 55")
	s.sees("#children tbody tr:nth-child(2) .state", "Succeeded")
	s.fits("children")
	s.click("#children-last", "")
	s.sees("#children tbody tr:last-child", "item 54")
	s.click("#inspector .child", s.await(child, "error"))
	s.sees("#cause h2", "Check")

	patient := s.served.Deploy(named("Patient", sketch.Series(sketch.Called(), sketch.Wait("Rest", 3600))))
	waiting := s.deploy("Waiting", sketch.Call("Ask", patient, "once"))
	s.fire("Waiting", "{}")
	resting := s.await(patient, "waiting")
	s.visit("executions/" + s.await(waiting, "running"))
	s.click("#wait a", resting)
	s.sees("#wait", "Rest waits for its time to pass.")
}

func manyWritesInDoubtAreSettledTogether(s scene) {
	id := s.deploy("Payouts", sketch.Rows(), s.post("Pay", "/dropped"))
	s.fire("Payouts", rows(60, numbered))
	letter := s.letter(id)
	s.visit("dead-letters/" + letter)
	s.sees("#doubts h2", "60 writes in doubt")
	s.click("#doubts-last", "")
	s.sees("#doubts-pager", "51–60 of 60")
	s.confirm("#doubts tbody tr:last-child button:last-child", "It did not", "Pay, item ")
	s.sees("#doubts h2", "59 not settled yet")
	s.fits("doubts")
	s.confirm("#all-happened", "They happened", "all 59 remaining writes of dead letter "+letter+" of Payouts")
	s.sees("#doubts h2", "0 not settled yet")
	s.sees("#doubts tbody tr:first-child", "settled as done")
	s.sees("#doubts tbody tr:last-child", "settled as not done")
	for _, body := range []string{`{"remaining":true,"done":false}`, `{"remaining":true,"keys":["k"],"done":false}`} {
		expect(s.t, body, s.served.Ask(http.MethodPost, "dead-letters/"+letter+"/settle", body).Status, http.StatusBadRequest)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
