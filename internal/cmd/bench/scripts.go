package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/belay-engine/belay/internal/jobs"
	"github.com/belay-engine/belay/internal/sketch"
)

// heavyScripts times heavy Code nodes on the fleet, one call at a time, and beside n8n if that is at hand.
func heavyScripts(r *rig) {
	belayFleet(0).start(r)
	if *n8nProgram == "" {
		for _, job := range chosenScripts() {
			fmt.Printf("%-12s %8.0f ms\n", job.Name, timeScript(job, r)[0])
		}
		return
	}
	withRig(func(peer *rig) {
		n8n().start(peer)
		var withOwnData, all []float64
		fmt.Printf("%-12s %8s %8s %8s\n", "ms", "fleet", "n8n", "ratio")
		for _, job := range chosenScripts() {
			took := timeScript(job, r, peer)
			ratio := took[0] / took[1]
			fmt.Printf("%-12s %8.0f %8.0f %8.2f\n", job.Name, took[0], took[1], ratio)
			all = append(all, ratio)
			if !job.ReadsInput() {
				withOwnData = append(withOwnData, ratio)
			}
		}
		fmt.Printf("geometric mean: %.2f over the %d jobs that make their own data, %.2f over all %d\n",
			geometricMean(withOwnData), len(withOwnData), geometricMean(all), len(all))
	})
}

func chosenScripts() []jobs.Job {
	return slices.DeleteFunc(jobs.All(), func(job jobs.Job) bool { return *onlyJob != "" && job.Name != *onlyJob })
}

// timeScript is timeInTurn for a job.
func timeScript(job jobs.Job, engines ...*rig) []float64 {
	nodes := []sketch.Node{sketch.New("In", "webhook", 2, `{"httpMethod":"POST","path":"`+job.Name+`","responseMode":"lastNode","responseData":"allEntries"}`)}
	body := "{}"
	if job.ReadsInput() {
		nodes = append(nodes, sketch.Rows())
		body = `{"rows":[` + strings.Join(jobs.Orders(), ",") + "]}"
	}
	return timeInTurn(sketch.Series(append(nodes, sketch.Code("Job", job.Code))...), job.Name, body, *rounds, engines...)
}

func geometricMean(ratios []float64) float64 {
	sum := 0.0
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(ratios)))
}
