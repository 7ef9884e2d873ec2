package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

const (
	base         = "n8n-nodes-base."
	errorTrigger = base + "errorTrigger"
)

// kind is a node's type, without the prefix of n8n's own.
func kind(n *workflow.Node) string { return strings.TrimPrefix(n.Type, base) }

func is(n *workflow.Node, kinds ...string) bool { return slices.Contains(kinds, kind(n)) }

func isCode(n *workflow.Node) bool      { return is(n, "code", "function", "functionItem") }
func isCondition(n *workflow.Node) bool { return is(n, "if", "filter", "switch") }

// isDatabase reports whether a node takes SQL, in which n8n evaluates {{ }} without a leading "=".
func isDatabase(n *workflow.Node) bool {
	return is(n, "postgres", "mySql", "microsoftSql", "snowflake", "crateDb", "questDb", "timescaleDb", "googleBigQuery", "oracleDatabase")
}

// isStore reports whether a node writes where nobody is notified.
func isStore(n *workflow.Node) bool {
	return isDatabase(n) || is(n, "redis", "mongoDb", "supabase", "googleSheets", "airtable", "baserow", "nocoDb", "awsS3", "s3",
		"awsDynamoDb", "elasticsearch", "googleDrive", "microsoftExcel", "ftp")
}

func isTrigger(n *workflow.Node) bool {
	return strings.HasSuffix(n.Type, "Trigger") || is(n, "webhook", "cron", "interval", "emailReadImap", "start")
}

// startsInProduction leaves out the triggers whose failures someone else sees: a person, a parent, or a dead letter.
func startsInProduction(n *workflow.Node) bool {
	return !n.Disabled && isTrigger(n) && !is(n, "manualTrigger", "start", "errorTrigger", "executeWorkflowTrigger", "evaluationTrigger")
}

// regularOutputs is also the index of a node's error output.
func regularOutputs(n *workflow.Node) int {
	switch {
	case is(n, "if"), is(n, "splitInBatches") && n.Version >= 2:
		return 2
	case is(n, "compareDatasets"), is(n, "switch") && n.Version < 2:
		return 4
	case is(n, "switch"):
		return switchOutputs(n.Parameters)
	case !strings.HasPrefix(n.Type, base): // only its wires tell how many outputs it has
		return max(len(n.Outputs)-1, 1)
	}
	return 1
}

func switchOutputs(parameters *item.Object) int {
	if parameters.Text("mode") == "expression" {
		return int(number(cmp.Or(parameters.Get("numberOutputs"), parameters.Get("outputsAmount")), 4))
	}
	rules := max(len(item.AsArray(item.At(parameters, "rules", "values"))), len(item.AsArray(item.At(parameters, "rules", "rules"))), 1)
	if item.At(parameters, "options", "fallbackOutput") == item.String("extra") {
		return rules + 1
	}
	return rules
}

// number reads a parameter that has a default. An expression, or anything else that is no positive number, gives 0.
func number(value item.Value, otherwise float64) float64 {
	if value == nil {
		return otherwise
	}
	if n := field.Number(value); n > 0 {
		return min(n, 1<<40)
	}
	return 0
}

// effect is what a node does to the outside world.
type effect int

const (
	local effect = iota
	// unknown is a call of which the export does not tell whether it is safe to repeat.
	unknown
	reads
	// overwrites changes something, and is safe to repeat.
	overwrites
	writes
)

var (
	readOperation  = pattern(`^(get|list|search|read|select|lookup|download|find|history)([A-Z].*)?$`)
	writeOperation = pattern(`^(create|insert|append|post|send|add|upload|publish|reply|invite)([A-Z].*)?$`)
	readingSQL     = pattern(`(?i)^=?\s*(select|with|show)\b`)
	writingSQL     = pattern(`(?i)\b(insert|update|delete|merge|into|call)\b`)
	insertingSQL   = pattern(`(?i)\binsert\s+into\b`)
	upsertingSQL   = pattern(`(?i)\bon\s+(conflict|duplicate)\b`)
)

func effectOf(n *workflow.Node) effect {
	switch operation := operationOf(n); {
	case is(n, "httpRequest"):
		return methodEffect(cmp.Or(n.Parameters.Text("method"), n.Parameters.Text("requestMethod"), "GET"))
	case is(n, "rssFeedRead"):
		return reads
	case isTrigger(n), len(n.Inputs) == 0, is(n, "crypto", "jwt", "totp", "wait", "respondToWebhook"):
		return local
	case len(n.Credentials) == 0 && !isStore(n) && !isMessenger(n):
		return local
	case isDatabase(n) && operation == "executeQuery":
		return queryEffect(n.Parameters.Text("query"))
	case readOperation().MatchString(operation):
		return reads
	case operation == "upsert" || operation == "appendOrUpdate" || operation == "createOrUpdate":
		return overwrites
	case writeOperation().MatchString(operation):
		return writes
	}
	return unknown
}

func isMessenger(n *workflow.Node) bool {
	return is(n, "slack", "emailSend", "gmail", "telegram", "discord", "pagerDuty", "mattermost", "microsoftTeams",
		"twilio", "sendGrid", "awsSes", "mailgun", "pushover")
}

// operationOf fills in the default, which an export leaves out, where it is known.
func operationOf(n *workflow.Node) string {
	operation, resource := n.Parameters.Text("operation"), n.Parameters.Text("resource")
	switch {
	case operation != "":
		return operation
	case is(n, "postgres", "mySql", "microsoftSql"):
		return "insert"
	case is(n, "googleSheets") && resource == "":
		return "read"
	case isMessenger(n) && (resource == "" || resource == "message"):
		return "send"
	}
	return ""
}

func methodEffect(method string) effect {
	switch strings.ToUpper(method) {
	case "GET", "HEAD", "OPTIONS":
		return reads
	case "PUT", "DELETE":
		return overwrites
	case "POST", "PATCH":
		return writes
	}
	return unknown
}

func queryEffect(query string) effect {
	switch {
	case readingSQL().MatchString(query) && !writingSQL().MatchString(query):
		return reads
	case insertingSQL().MatchString(query) && !upsertingSQL().MatchString(query):
		return writes
	}
	return unknown
}
