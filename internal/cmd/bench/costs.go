package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
)

var showCosts = flag.Bool("costs", false, "also print the processor time that each process of a comparison spends on one run")

// meterCosts returns the function that prints what each run has cost since now.
func (r *rig) meterCosts(title string) (report func()) {
	if !*showCosts {
		return func() {}
	}
	orders := r.orders.Load()
	var before []time.Duration
	for _, p := range r.Processes {
		before = append(before, processorTime(p))
	}
	return func() {
		executions := time.Duration(r.orders.Load() - orders)
		fmt.Printf("%-40s", title)
		for i, p := range r.Processes {
			fmt.Printf(" %s %d µs", p.Name, ((processorTime(p) - before[i]) / executions).Microseconds())
		}
		fmt.Println()
	}
}

func processorTime(p *fleet.Process) time.Duration {
	const userField, systemField, tick = 13, 14, 10 * time.Millisecond
	fields := strings.Fields(procFile(p, "stat"))
	return time.Duration(must(strconv.Atoi(fields[userField]))+must(strconv.Atoi(fields[systemField]))) * tick
}

func procFile(p *fleet.Process, name string) string {
	pid := strings.TrimSpace(string(must(os.ReadFile(p.PidFile()))))
	return string(must(os.ReadFile(filepath.Join("/proc", pid, name))))
}

// procMB reads a figure of a process, such as "status" and "VmRSS", in megabytes.
func procMB(p *fleet.Process, file, label string) float64 {
	figure := numberAfter(label+":", procFile(p, file))
	if file == "status" {
		figure *= 1024
	}
	return figure / 1e6
}
