// Package settings reads a process's configuration from its environment.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/n8n/delegate"
	"github.com/belay-engine/belay/pkg/store/streams"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// MinKeyLength is the least length of the API key and the encryption key.
const MinKeyLength = 32

// Settings are all that the environment can set.
type Settings struct {
	runner.Settings
	APIKey, EncryptionKey, PreviousEncryptionKey string

	N8N                             delegate.Config
	PublicURL, ConsoleURL, TraceURL string

	NATS, Redis     Store
	NATSCredentials string
	NATSReplicas    int
	History         streams.Retention
	Conversations   streams.ConversationLimits
	AuditAge        time.Duration
	Events          Events
	MinFreeBytes    int64

	Slots, ErrorSlots         int
	MemoryLimit, WorkerMemory int
	DrainDelay, DrainTimeout  time.Duration
	ProfileListen             string
	LogLevel                  slog.Level
	LogJSON                   bool
	MetricsWorkflows          int
}

// Events bounds the events that wait for a scheduler, and the dead letters of those that started nothing.
type Events struct {
	Queued, Undelivered int
	// Password is that of publishers to `serve`.
	Password string
}

// Store is how to reach a store.
type Store struct {
	URL string
	// CA, Certificate and Key are the paths of PEM files.
	CA, Certificate, Key string
}

// Defaults returns the settings of an empty environment.
func Defaults() Settings {
	return Settings{
		Settings: runner.Settings{Limits: policy.DefaultLimits(), Timezone: time.UTC, Env: item.NewObject(0)},
		NATS:     Store{URL: "nats://127.0.0.1:4222"},
		N8N:      delegate.Config{Calls: 8, Timeout: 15 * time.Minute},
		Redis:    Store{URL: "redis://127.0.0.1:6379"},
		History:  streams.Retention{Age: 14 * 24 * time.Hour, Count: 1_000_000, Bytes: 10 << 30},

		Conversations: streams.ConversationLimits{Idle: 30 * 24 * time.Hour, Bytes: 1 << 30},
		Events:        Events{Queued: 1_000_000, Undelivered: 10_000},
		Slots:         8192, ErrorSlots: 1024,
		AuditAge:     400 * 24 * time.Hour,
		MinFreeBytes: 64 << 20,
		DrainDelay:   2 * time.Second, DrainTimeout: 30 * time.Second, MetricsWorkflows: 500,
	}
}

// Load reads the environment through getenv, and names every variable that is wrong.
func Load(getenv func(string) string) (Settings, error) {
	s := Defaults()
	var problems []error
	for _, variable := range s.Variables(getenv) {
		text, err := Read(getenv, variable.Name)
		if err != nil {
			problems = append(problems, err)
		} else if text != "" {
			if err := variable.Value.Set(text); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", variable.Name, err))
			}
		}
	}
	return s, errors.Join(problems...)
}

// Variable is one environment variable, bound to its field.
type Variable struct {
	Name, Doc string
	Value     Value
}

// Variables lists every variable, for reading the environment and for the reference page.
func (s *Settings) Variables(getenv func(string) string) []Variable {
	limits := &s.Limits
	return []Variable{
		{"BELAY_API_KEY", "The administrator's key for the API and the console, of 32 characters or more. `serve` makes its own if this is unset.", key(&s.APIKey)},
		{"BELAY_ENCRYPTION_KEY", "Protects credentials and other secrets at rest; 32 characters or more, and the same in every process. `serve` makes its own if this is unset.", key(&s.EncryptionKey)},
		{"BELAY_ENCRYPTION_KEY_PREVIOUS", "The former encryption key, during a rotation.", key(&s.PreviousEncryptionKey)},
		{"BELAY_EVENTS_PASSWORD", "The password of those who [publish events](events.md#on-belay-serve) to `serve`, of 32 characters or more. `serve` makes its own if this is unset.", key(&s.Events.Password)},
		{"BELAY_NATS_URL", "The NATS servers, with commas between them. A URL may hold a user and password; `tls://` turns TLS on.", text(&s.NATS.URL)},
		{"BELAY_NATS_CREDENTIALS", "A NATS credentials file.", text(&s.NATSCredentials)},
		{"BELAY_NATS_CA", "The authority that signed NATS's certificate, as a PEM file.", text(&s.NATS.CA)},
		{"BELAY_NATS_CERT", "A client certificate for NATS, as a PEM file.", text(&s.NATS.Certificate)},
		{"BELAY_NATS_KEY", "That certificate's key.", text(&s.NATS.Key)},
		{"BELAY_NATS_REPLICAS", "Copies of each stream. Unset, it is three on a cluster and one otherwise.", count(&s.NATSReplicas)},
		{"BELAY_REDIS_URL", "Redis 7 or later: `redis://`, `redis+sentinel://HOST?master_name=NAME&addr=HOST2` or `redis+cluster://HOST?addr=HOST2`. `rediss` turns TLS on.", text(&s.Redis.URL)},
		{"BELAY_REDIS_CA", "The authority that signed Redis's certificate, as a PEM file.", text(&s.Redis.CA)},
		{"BELAY_REDIS_CERT", "A client certificate for Redis, as a PEM file.", text(&s.Redis.Certificate)},
		{"BELAY_REDIS_KEY", "That certificate's key.", text(&s.Redis.Key)},

		{"WEBHOOK_URL", "Where callers reach the scheduler, for webhook and resume URLs. Set it on schedulers; unset, it is the address that the latest one listens on.", address(&s.PublicURL)},
		{"BELAY_CONSOLE_URL", "Where people reach the console, for execution URLs. Set it on schedulers; unset, it is the address of `--admin-listen`, or else `WEBHOOK_URL`.", address(&s.ConsoleURL)},
		{"BELAY_TRACE_URL", "Where the console sends people for a trace, with `{traceId}` in place of its id, such as `https://jaeger.example.com/trace/{traceId}`.", text(&s.TraceURL)},
		{"GENERIC_TIMEZONE", "The time zone of workflows that set none.", zone(&s.Timezone)},
		{"EXECUTIONS_TIMEOUT", "Seconds that an execution may take, unless its workflow says otherwise; -1 for no limit.", seconds(&s.Timeout)},
		{"EXECUTIONS_TIMEOUT_MAX", "The most seconds that any timeout may be.", seconds(&s.MaxTimeout)},
		{"BELAY_ERROR_WORKFLOW", "The id of the error workflow for workflows that have none.", text(&s.ErrorWorkflow)},
		{"BELAY_ALLOW_ENV", "The environment variables that `$env` shows, with commas between them.", allowed(s.Env, getenv)},
		{"BELAY_ALLOW_HOSTS", "The only hosts that workflows [may call](http.md#addresses), with commas between them, such as `api.example.com,*.slack.com,db:5432,10.0.0.0/8`.", hosts(&limits.Hosts)},
		{"BELAY_DISPATCH", "With `run`, a worker goes straight on from one node to the next. With `node`, each node is a task of its own.", dispatch(&s.HandBackEachNode)},

		{"BELAY_N8N_URL", "An n8n that runs the nodes that Belay cannot. Set it, and its key, in every process.", address(&s.N8N.URL)},
		{"BELAY_N8N_API_KEY", "A key for that n8n's API.", text(&s.N8N.APIKey)},
		{"BELAY_N8N_WEBHOOK_URL", "Where that n8n serves webhooks, if not under `/webhook` at its URL.", address(&s.N8N.WebhookURL)},
		{"BELAY_N8N_CALLS", "Connections to n8n that one worker holds at once, for each workflow.", count(&s.N8N.Calls)},
		{"BELAY_N8N_TIMEOUT", "How long a delegated call may take for each item that has its own outcome, after which it is in doubt.", duration(&s.N8N.Timeout)},

		{"BELAY_SLOTS", "Executions that a worker runs at once, for each of its queues.", count(&s.Slots)},
		{"BELAY_ERROR_SLOTS", "Error workflows that a worker runs at once.", count(&s.ErrorSlots)},
		{"BELAY_MEMORY_LIMIT", "The [memory](capacity.md) that the process may use in all. Unset, it is 3 GiB, or more if other limits are raised, and never more than its container's limit.", size(&s.MemoryLimit)},
		{"BELAY_WORKER_MEMORY", "The budget that a worker's executions share. Unset, it is a third of that limit.", size(&s.WorkerMemory)},
		{"BELAY_PARALLEL_ITEMS", "Items of one HTTP Request node that are sent at once.", count(&limits.ParallelItems)},
		{"BELAY_DRAIN_DELAY", "How long a stopping scheduler stays open after its readiness fails, for load balancers to notice.", duration(&s.DrainDelay)},
		{"BELAY_DRAIN_TIMEOUT", "How long a stopping process waits for its callers and its running operations.", duration(&s.DrainTimeout)},
		{"BELAY_PROFILE_LISTEN", "An address on which to serve Go's profiles, under `/debug/pprof/`. They need no key, so keep it private.", text(&s.ProfileListen)},
		{"BELAY_LOG_LEVEL", "`debug`, `info`, `warn` or `error`.", level(&s.LogLevel)},
		{"BELAY_LOG_FORMAT", "`text` or `json`.", logFormat(&s.LogJSON)},
		{"BELAY_METRICS_WORKFLOWS", "Workflows that a process's metrics tell apart. The rest share the label `other`.", count(&s.MetricsWorkflows)},

		{"BELAY_MAX_WEBHOOK_BYTES", "The size of a webhook call's body.", size(&limits.WebhookBytes)},
		{"BELAY_MAX_STALL_TIME", "How long a caller may send nothing of a request's body, or read nothing of an answer.", duration(&limits.StallTime)},
		{"BELAY_MAX_RESPONSE_BYTES", "The size of an HTTP response, after decompression.", size(&limits.ResponseBytes)},
		{"BELAY_MAX_EXECUTION_BYTES", "The memory that one execution's items and journal take.", size(&limits.ExecutionBytes)},
		{"BELAY_MAX_SCRIPT_BYTES", "The memory of one piece of JavaScript.", size(&limits.ScriptBytes)},
		{"BELAY_MAX_EXPRESSION_TIME", "The time that one expression may run.", duration(&limits.ExpressionTime)},
		{"BELAY_MAX_CODE_TIME", "The time that one Code node's script may run.", duration(&limits.CodeTime)},
		{"BELAY_MAX_NODE_RUNS", "The number of node runs in one execution.", count(&limits.NodeRuns)},
		{"BELAY_MAX_FAILURES_IN_A_ROW", "How many times in a row one node may run with every item failing, as when an error output is wired in a circle.", count(&limits.FailuresInARow)},
		{"BELAY_MAX_CHILD_DEPTH", "How deeply sub-workflows may be nested.", count(&limits.ChildDepth)},
		{"BELAY_MAX_DESCENDANTS", "The number of sub-workflows that descend from one trigger, awaited or not. The first few are not counted, which allows up to 1% more.", count(&limits.Descendants)},
		{"BELAY_MAX_TAKEOVERS", "How many workers a task may lose without making progress, before it becomes a dead letter.", count(&limits.Takeovers)},
		{"BELAY_MAX_RETRY_AFTER", "The longest `Retry-After` that is honoured.", duration(&limits.RetryAfter)},
		{"BELAY_MAX_QUEUED_TASKS", "The number of queued tasks, past which webhooks answer 429. The same number of [ordered](order.md) executions may wait besides.", count(&limits.QueuedTasks)},
		{"BELAY_MAX_QUEUED_EVENTS", "The number of events that wait on EVENTS, past which NATS refuses a publish.", count(&s.Events.Queued)},
		{"BELAY_MAX_UNDELIVERED_EVENTS", "The number of dead letters for events that started nothing. The oldest are dropped, and counted.", count(&s.Events.Undelivered)},
		{"BELAY_MIN_FREE_BYTES", "The free disk space below which `serve` takes no more work.", size(&s.MinFreeBytes)},
		{"BELAY_AUDIT_AGE", "How long the audit log keeps an entry.", duration(&s.AuditAge)},
		{"BELAY_HISTORY_AGE", "How long ended executions are kept.", duration(&s.History.Age)},
		{"BELAY_HISTORY_COUNT", "How many ended executions are kept.", count(&s.History.Count)},
		{"BELAY_HISTORY_BYTES", "How much room ended executions may take.", size(&s.History.Bytes)},
		{"BELAY_CONVERSATIONS_IDLE", "How long a session of [Simple Memory](agents.md#memory) is kept after its last exchange.", duration(&s.Conversations.Idle)},
		{"BELAY_CONVERSATIONS_BYTES", "How much room all those sessions may take.", size(&s.Conversations.Bytes)},
	}
}
