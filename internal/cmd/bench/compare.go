package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/pkg/model/item"
)

var (
	rounds     = flag.Int("rounds", 3, "how often each engine runs each job; the median is shown")
	jobTime    = flag.Duration("job-time", 3*time.Second, "how long each job is measured, after a warm-up of half of that")
	onlyEngine = flag.String("engines", "", "the `names` of the engines to compare, with commas between them")
	onlyJob    = flag.String("job", "", "the `name` of the one workflow, script or data node to measure")
	onlyWidth  = flag.Int("in-flight", 0, "compare only on the jobs that have this `number` of requests in flight")
)

var largeOrder = job{workflow: "large-order", width: 256, calls: 3, more: orderLines(), secure: true}

// besidePeers runs small jobs and a large order on every engine that is at hand.
func besidePeers(r *rig) {
	compare(r, []engine{belayFleet(0), belayServe(), restate(1, 0), restate(4, 0), dbos(), n8n()}, []job{
		{workflow: "three-writes", width: 256, calls: 3},
		{workflow: "three-writes", width: 64, calls: 3},
		{workflow: "three-writes", width: 1, calls: 3},
		largeOrder,
		{workflow: "transform", width: 256},
		{workflow: "code", width: 256},
		{workflow: "fallback", width: 256, calls: 1},
		{workflow: "failure", width: 256, calls: 1, fails: true},
		{workflow: "batch", width: 4, more: batchRows()},
	})
}

// inACloud adds a millisecond to each sync, and to each round trip to a store.
func inACloud(r *rig) {
	alone := largeOrder
	alone.width = 1
	compare(r, []engine{belayFleet(time.Millisecond), restate(1, time.Millisecond), restate(4, time.Millisecond)}, []job{largeOrder, alone})
}

// chosen leaves out the engines that are not at hand, or not asked for.
func chosen(engines ...engine) []engine {
	return slices.DeleteFunc(engines, func(e engine) bool {
		return e.program == "" || *onlyEngine != "" && !slices.Contains(strings.Split(*onlyEngine, ","), e.name)
	})
}

// withEngines runs a measurement while all the engines are up, each in a rig of its own.
func withEngines(engines []engine, run func([]engine, []*rig), rigs ...*rig) {
	if len(rigs) == len(engines) {
		run(engines, rigs)
		return
	}
	withRig(func(r *rig) {
		engines[len(rigs)].start(r)
		withEngines(engines, run, append(rigs, r)...)
	})
}

// compare starts each engine afresh in each round, one at a time, so that a change in the machine's speed touches them alike.
func compare(r *rig, engines []engine, jobs []job) {
	engines = chosen(engines...)
	jobs = slices.DeleteFunc(jobs, func(j job) bool {
		return *onlyJob != "" && j.workflow != *onlyJob || *onlyWidth != 0 && j.width != *onlyWidth
	})
	api := openShop(r.Dir)
	defer api.close()
	rates := map[job]map[string][]float64{}
	for _, j := range jobs {
		rates[j] = map[string][]float64{}
	}
	for range *rounds {
		for _, e := range engines {
			withRig(func(r *rig) {
				r.env = append(r.env, "SSL_CERT_FILE="+api.authority, "NODE_EXTRA_CA_CERTS="+api.authority)
				e.start(r)
				for _, j := range jobs {
					if e.runs(j) {
						rates[j][e.name] = append(rates[j][e.name], e.measure(r, j, api))
					}
				}
			})
		}
	}
	printRates(engines, jobs, rates)
}

func (e engine) measure(r *rig, j job, api *shop) float64 {
	path := j.workflow
	if e.takesExports {
		path = r.install(j, api.urlFor(j))
	}
	j.width = min(j.width, e.bestWidth)
	r.drive(j, path, api, *jobTime/2)
	report := r.meterCosts(fmt.Sprint(e.name, ", ", j))
	defer report()
	return r.drive(j, path, api, *jobTime)
}

func printRates(engines []engine, jobs []job, rates map[job]map[string][]float64) {
	fmt.Printf("%-28s", "executions/s (the first's ratio)")
	for _, e := range engines {
		fmt.Printf("%18s", e.name)
	}
	fmt.Println()
	for _, j := range jobs {
		fmt.Printf("%-28v", j)
		first := 0.0
		for _, e := range engines {
			cell := ""
			if all := rates[j][e.name]; all != nil {
				rate := slices.Sorted(slices.Values(all))[len(all)/2]
				cell = fmt.Sprintf("%.1f", rate)
				if first == 0 {
					first = rate
				} else {
					cell += fmt.Sprintf(" (%.1fx)", first/rate)
				}
			}
			fmt.Printf("%18s", cell)
		}
		fmt.Println()
	}
}

// timeInTurn returns each engine's median for one call, in milliseconds. The engines take turns, and must give the same items.
func timeInTurn(workflow *sketch.Workflow, path, body string, rounds int, engines ...*rig) []float64 {
	var answers []string
	for _, r := range engines {
		r.deploy(workflow)
		answers = append(answers, item.JSON(must(item.Parse(r.call(path, body)))))
	}
	if len(slices.Compact(answers)) > 1 {
		panic(fmt.Sprintf("the engines disagree on %s: %.300q", path, answers))
	}
	return mediansInTurn(rounds, engines, func(r *rig) { r.call(path, body) })
}

// settling lets an engine finish what follows its answer, such as saving the execution, before the next one's time begins.
const settling = 100 * time.Millisecond

func mediansInTurn(rounds int, engines []*rig, do func(*rig)) []float64 {
	took := make([][]time.Duration, len(engines))
	for range rounds {
		for i, r := range engines {
			time.Sleep(settling)
			took[i] = append(took[i], timed(func() { do(r) }))
		}
	}
	var medians []float64
	for _, times := range took {
		slices.Sort(times)
		medians = append(medians, ms(times[len(times)/2]))
	}
	return medians
}
