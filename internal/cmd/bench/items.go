package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
)

func rows(count int) string {
	var body strings.Builder
	for i := range count {
		fmt.Fprintf(&body, `,{"id":%d,"name":"name %d","team":"t%d","score":%d.5}`, i, i*7919%count, i%50, i*31%1000)
	}
	return `{"rows":[` + body.String()[1:] + "]}"
}

func set(name, expression string) sketch.Node {
	return sketch.New(name, "set", 3.4, `{"assignments":{"assignments":[{"name":"v","type":"string","value":"={{ `+expression+` }}"}]}}`)
}

// counted ends a workflow, so that its answer is small.
func counted() sketch.Node {
	return set("Count", "$input.all().length").With(`{"executeOnce":true,"alwaysOutputData":true}`)
}

type measured struct {
	title string
	nodes []sketch.Node
	// joins feeds the first node's second input too.
	joins bool
}

func dataNodes(api string) []measured {
	one := func(title, kind string, version float64, parameters string) measured {
		return measured{title: title, nodes: []sketch.Node{sketch.New("Node", kind, version, parameters)}, joins: kind == "merge" || kind == "compareDatasets"}
	}
	const large = `{"conditions":{"combinator":"and","conditions":[{"leftValue":"={{ $json.score }}","rightValue":100,"operator":{"type":"number","operation":"gt"}}]}}`
	sorted := sketch.New("Node", "sort", 1, `{"sortFieldsUi":{"sortField":[{"fieldName":"name"}]}}`)
	return []measured{
		{title: "Split Out"},
		{title: "Set", nodes: []sketch.Node{set("Node", "$json.name.toUpperCase()")}},
		{title: "Set, in JavaScript", nodes: []sketch.Node{set("Node", "[...$json.name].reverse().join('')")}},
		one("If", "if", 2.2, large),
		one("Filter", "filter", 2.2, large),
		one("Switch", "switch", 3.2, `{"mode":"expression","numberOutputs":4,"output":"={{ $json.id % 4 }}"}`),
		one("Merge", "merge", 3.2, `{"mode":"combine","fieldsToMatchString":"id"}`),
		one("Compare Datasets", "compareDatasets", 2.3, `{"mergeByFields":{"values":[{"field1":"id","field2":"id"}]}}`),
		one("Aggregate", "aggregate", 1, `{"aggregate":"aggregateAllItemData"}`),
		{title: "Sort", nodes: []sketch.Node{sorted}},
		one("Limit", "limit", 1, `{"maxItems":500}`),
		one("Remove Duplicates", "removeDuplicates", 2, `{}`),
		one("Summarize", "summarize", 1.1, `{"fieldsToSummarize":{"values":[{"aggregation":"sum","field":"score"}]},"fieldsToSplitBy":"team"}`),
		one("Rename Keys", "renameKeys", 1, `{"keys":{"key":[{"currentKey":"name","newKey":"title"}]}}`),
		one("Item Lists", "itemLists", 3.1, `{"operation":"removeDuplicates"}`),
		one("Date & Time", "dateTime", 2, `{"operation":"addToDate","magnitude":"2030-01-01","duration":"={{ $json.id % 365 }}"}`),
		one("Crypto", "crypto", 1, `{"type":"SHA256","value":"={{ $json.name }}"}`),
		one("XML", "xml", 1, `{"mode":"jsonToxml"}`),
		one("HTML", "html", 1.2, `{"operation":"convertToHtmlTable"}`),
		one("Markdown", "markdown", 1, `{"mode":"markdownToHtml","markdown":"=**{{ $json.name }}**"}`),
		{title: "CSV, out and in", nodes: []sketch.Node{sketch.New("Node", "convertToFile", 1.1, `{}`), sketch.New("Back", "extractFromFile", 1, `{}`)}},
		{title: "Code, all items", nodes: []sketch.Node{sketch.Code("Node", "return items.map(i => ({ v: i.json.score * 2 }));")}},
		one("Code, each item", "code", 2, `{"mode":"runOnceForEachItem","jsCode":"return { v: $json.score * 2 };"}`),
		{title: "$('Node').item", nodes: []sketch.Node{sorted, set("Shape", "$json.id"), set("Back", "$('Rows').item.json.name")}},
		{title: "HTTP, 1% failing", nodes: []sketch.Node{sketch.Request("Node", "POST", api+"/?fail={{ $json.id % 100 == 0 }}").ErrorOutput()}},
	}
}

func manyItems(r *rig) {
	r.serve()
	fmt.Printf("%-20s %25s %25s %25s   %s\n", "ms, MB allocated", "1,000", "10,000", "100,000", "last step")
	for number, m := range dataNodes(r.api) {
		if !strings.HasPrefix(m.title, *onlyJob) {
			continue
		}
		path := fmt.Sprint("items", number)
		w := sketch.Series(slices.Concat([]sketch.Node{sketch.Webhook(path, "lastNode"), sketch.Rows()}, m.nodes, []sketch.Node{counted()})...)
		if m.joins {
			w.Wire("Rows", 0, "Node", 1).Wire("Node", 1, "Count", 0)
		}
		r.deploy(w)
		fmt.Printf("%-20s", m.title)
		var took, allocated [3]float64
		for i, count := range []int{1000, 10_000, 100_000} {
			took[i], allocated[i] = r.costOfCall(path, rows(count))
			fmt.Printf(" %15.1f %9.1f", took[i], allocated[i])
		}
		fmt.Printf("   %4.1fx %4.1fx\n", took[2]/took[1], allocated[2]/allocated[1])
	}
}

// costOfCall returns the median time and the mean allocation. Each call starts on an idle process, whatever its size.
func (r *rig) costOfCall(path, body string) (milliseconds, megabytes float64) {
	var took [5]time.Duration
	before := r.allocatedWhenIdle()
	after := before
	for i := range took {
		took[i] = timed(func() { r.call(path, body) })
		after = r.allocatedWhenIdle()
	}
	slices.Sort(took[:])
	return ms(took[len(took)/2]), (after - before) / float64(len(took)) / 1e6
}

// allocatedWhenIdle waits for history to be written, which follows the answer.
func (r *rig) allocatedWhenIdle() float64 {
	for before := 0.0; ; time.Sleep(60 * time.Millisecond) {
		now := r.metric(r.front, "go_memstats_alloc_bytes_total")
		if now-before < 1e6 {
			return now
		}
		before = now
	}
}

func loops(r *rig) {
	// Every node hands back in the second round, so each pass parks more than once.
	for round, env := range [][]string{nil, {"BELAY_DISPATCH=node"}} {
		r.env = append(r.env, env...)
		r.serve()
		path := fmt.Sprint("loop", round)
		r.deploy(sketch.Series(sketch.Webhook(path, "lastNode"), sketch.Rows(), sketch.New("Loop", "splitInBatches", 3, `{}`), counted()).
			Branch("Loop", 1, sketch.Request("Call", "POST", r.api+"/?id={{ $('Rows').item.json.id }}")).Wire("Call", 0, "Loop", 0))
		for _, passes := range []int{1000, 10_000} {
			before := procMB(r.front, "io", "wchar")
			took := timed(func() { r.call(path, rows(passes)) })
			r.allocatedWhenIdle()
			fmt.Printf("%-8s %6d passes %8.2f s %8.1f MB written\n", []string{"calling", "parking"}[round], passes, took.Seconds(), procMB(r.front, "io", "wchar")-before)
		}
		check(r.front.Stop())
	}
}
