package console_test

import (
	"fmt"
	"net/http"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"

	"github.com/belay-engine/belay/pkg/pb"
)

func anEmptyOverviewSaysHowToDeploy(s scene) {
	s.visit("")
	s.sees("#first-steps", "belay apply --publish")
	s.fits("empty")
}

// archive puts executions into history, which is far quicker than running them.
func (s scene) archive(summaries ...*pb.Summary) {
	var writes errgroup.Group
	writes.SetLimit(200)
	for _, summary := range summaries {
		summary.Origin, summary.Mode = summary.Id, "webhook"
		writes.Go(func() error {
			return s.served.Server.Scheduler.Streams.Archive(s.t.Context(), &pb.Record{Summary: summary})
		})
	}
	expect(s.t, "archiving", writes.Wait(), nil)
}

func oneExecutionIsFoundAmongThousands(s scene) {
	began := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	orders := make([]*pb.Summary, 2000)
	for i := range orders {
		at := began.Add(time.Duration(i) * time.Minute).UnixNano()
		order := &pb.Summary{
			Id: uint64(900_000 + i), WorkflowId: "orders", WorkflowName: "Orders", Status: pb.Status_STATUS_SUCCESS, Started: at, Stopped: at + int64(time.Second),
			Labels: map[string]string{"order": fmt.Sprintf("A-%04d", i)},
		}
		if i%100 == 90 {
			order.Status, order.Node, order.ErrorCode, order.ErrorMessage = pb.Status_STATUS_ERROR, "Charge", "http_402", fmt.Sprintf("402 - %q", declined)
		} else if i%200 == 195 {
			order.Handled = 2
		}
		orders[i] = order
	}
	s.archive(orders...)

	s.visit("executions")
	s.sees("h1", "Executions 2,000")
	s.sees("#row-901990", "Charge 402 - The card was declined.")
	s.holds(`$("#row-901990 time").textContent.includes("2026") === (new Date().getFullYear() !== 2026)`)
	s.fits("executions")
	s.search("a-1234")
	s.sees("h1", "Executions 1")
	s.sees("#row-901234", "901234")
	s.sees("#row-901234 .label", "order=A-1234")

	filter := func(choices, count string) {
		s.t.Helper()
		s.visit("executions")
		s.script(`const form = $("#filters").elements;` + choices)
		s.click("#filters button", "Filter")
		s.holds(`location.search && $("h1 small").textContent === "` + count + `"`)
	}
	filter(`form.search.value = "901777"`, "1")
	filter(`form.status.value = "handled"`, "10")
	filter(`form.status.value = "success"`, "1,970")
	filter(`form.since.value = "2026-01-31T06:30"; form.until.value = "2026-01-31T08:00"`, "90")
	s.sees("#row-900149", "A-0149") // the browser is five and a half hours ahead of UTC
	s.holds(`$("[name=since]").value.startsWith("2026-01-31T06:30")`)
	filter(`form.code.selectedIndex = 1`, "20")
	s.holds(`$("[name=code]").value === "http_402"`)

	s.script("history.back()")
	s.holds(`$("h1 small").textContent === "2,000" && $("[name=code]").value === ""`)
	s.visit("executions?code=402")
	s.sees("h1", "Executions 20")
}

func theOverviewsLinksOpenWhatItCounts(s scene) {
	now := time.Now()
	s.archive(&pb.Summary{
		Id: 800_000, WorkflowId: "slow", WorkflowName: "Slow", Status: pb.Status_STATUS_ERROR, ErrorCode: "timeout", ErrorMessage: "too slow",
		Started: now.Add(-72 * time.Hour).UnixNano(), Stopped: now.Add(-10 * time.Minute).UnixNano(),
	})
	for _, link := range []string{".chart a .lane", "#tile-ended", "#tile-failed", "#failing-slow a[data-row]"} {
		s.visit("?range=hour")
		s.sees("#tile-failed b", "1 ")
		s.do(chromedp.Click(chromedp.CSS(link)))
		s.holds(`$$("#rows tr[id]").map((row) => row.id).join() === "row-800000"`)
	}
}

func theAuditLogIsReadableAndFiltered(s scene) {
	const reason = "The supplier has asked us to send nothing until its warehouse has finished counting the stock, which may take all of the weekend"
	key := newKey(s.served, "night-shift", "operate")
	s.served.Send(http.MethodPost, "/api/v1/pauses/host/supplier.example", `{"reason":"`+reason+`"}`, "X-N8N-API-KEY", key)
	s.served.Send(http.MethodDelete, "/api/v1/keys/night-shift", "", "X-N8N-API-KEY", key)
	for range 55 {
		s.served.Ask(http.MethodDelete, "pauses/host/supplier.example", "")
	}

	s.visit("access?key=night-shift")
	s.sees("#audit", "reason: "+reason)
	s.holds(`$$("#audit tbody tr").length === 2 && $$("#audit .entry").every((e) => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight)`)
	s.fits("audit")
	s.visit("access?key=night-shift&answer=refused")
	s.holds(`$$("#audit code").map((e) => e.textContent).join() === "DELETE /keys/night-shift"`)
	s.visit("access")
	s.search("WAREHOUSE")
	s.holds(`$$("#audit code").map((e) => e.textContent).join() === "POST /pauses/host/supplier.example"`)
	s.visit("access?until=2026-01-31T00:00:00Z")
	s.sees("#audit", "No entry matches.")
}
