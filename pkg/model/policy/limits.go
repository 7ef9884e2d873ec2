package policy

import "time"

// Limits bound what one execution, or one caller, can cost.
type Limits struct {
	WebhookBytes   int
	ResponseBytes  int
	ExecutionBytes int
	ScriptBytes    int
	ExpressionTime time.Duration
	CodeTime       time.Duration
	NodeRuns       int
	// FailuresInARow stops an error output that is wired in a circle.
	FailuresInARow int
	ChildDepth     int
	// Descendants bounds the sub-workflows, awaited or not, that descend from one trigger.
	Descendants int
	// Takeovers is how often a task may lose its worker without making progress.
	Takeovers  int
	RetryAfter time.Duration
	// ParallelItems is how many items of one node run at once.
	ParallelItems int
	QueuedTasks   int
	// StallTime is how long a request's body, or its answer, may make no progress.
	StallTime time.Duration
	// Hosts are all that workflows may call, unless it is nil.
	Hosts *AllowList
}

// DefaultLimits returns the limits that hold unless a setting changes them.
func DefaultLimits() Limits {
	return Limits{
		WebhookBytes:   16 << 20,
		ResponseBytes:  256 << 20,
		ExecutionBytes: 1 << 30,
		ScriptBytes:    256 << 20,
		ExpressionTime: 5 * time.Second,
		CodeTime:       300 * time.Second,
		NodeRuns:       1_000_000,
		FailuresInARow: 1000,
		ChildDepth:     32,
		Descendants:    100_000,
		Takeovers:      5,
		RetryAfter:     time.Hour,
		ParallelItems:  64,
		QueuedTasks:    1_000_000,
		StallTime:      time.Minute,
	}
}
