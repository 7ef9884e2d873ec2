//go:build unix

package expr

import (
	"syscall"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/jobs"
)

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkJobs reports processor time too, which other work on the machine disturbs less.
func BenchmarkJobs(b *testing.B) {
	scope := scopeOver(b, jobs.Orders()...)
	for _, job := range jobs.All() {
		b.Run(job.Name, func(b *testing.B) {
			script, before := CompileScript(job.Code, AllItems), processorTime(b)
			for b.Loop() {
				if _, err := script.Run(scope, nil); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric((processorTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
