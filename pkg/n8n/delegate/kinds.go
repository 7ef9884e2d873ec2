package delegate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node"
)

// n8n's API says nothing about node types, so what Belay must know of them is here.

// kind is a node's type without its package, such as "googleSheets".
func kind(n *workflow.Node) string { return n.Type[strings.LastIndexByte(n.Type, '.')+1:] }

// belongsToExecution reports whether a node acts on the execution itself, which a helper's is not.
func belongsToExecution(n *workflow.Node) bool {
	switch kind(n) {
	case "webhook", "respondToWebhook", "wait", "splitInBatches", "executeWorkflow", "executeWorkflowTrigger", "executionData",
		"stopAndError", "errorTrigger", "scheduleTrigger", "cron", "interval", "manualTrigger", "start",
		"evaluation", "evaluationTrigger", "n8nTrigger", "workflowTrigger":
		return true
	}
	return false
}

func isTrigger(n *workflow.Node) bool {
	return len(n.Inputs) == 0 && (strings.HasSuffix(kind(n), "Trigger") || kind(n) == "emailReadImap")
}

func waitsForPerson(n *workflow.Node) bool {
	return n.Parameters.Text("operation") == "sendAndWait" || kind(n) == "form" || kind(n) == "chat" || strings.HasSuffix(kind(n), "HitlTool")
}

// answersCaller reports whether a trigger's caller waits for what the workflow gives.
func answersCaller(n *workflow.Node) bool {
	switch kind(n) {
	case "chatTrigger", "manualChatTrigger", "mcpTrigger":
		return true
	}
	return slices.Contains([]string{"lastNode", "responseNode"}, n.Parameters.Text("responseMode"))
}

var modeNote = regexp.MustCompile(`\bbelay:\s*(batch|each)\b`)

// takesBatch reports whether a node's result, or its effect, depends on getting its items together.
func takesBatch(n *workflow.Node) bool {
	if len(n.Inputs) > 1 {
		return true
	}
	if note := modeNote.FindStringSubmatch(n.Notes); note != nil {
		return note[1] == "batch"
	}
	switch kind(n) {
	case "code":
		return n.Parameters.Text("mode") != "runOnceForEachItem"
	case "googleSheets", "microsoftExcel", "airtable", "nocoDb", "supabase", "coda", "dataTable", "googleBigQuery", "stackby",
		"postgres", "mySql", "microsoftSql", "oracleDatabase", "mongoDb", "snowflake", "crateDb", "questDb", "timescaleDb",
		"elasticsearch", "googleFirebaseCloudFirestore", "kafka", "rabbitmq", "mqtt", "amqp", "postHog",
		"chainSummarization", "memoryManager", "n8nTrainingCustomerDatastore", "debugHelper", "executeCommand":
		return true
	}
	return strings.HasPrefix(kind(n), "vectorStore") || transformsBatch(n)
}

// getsOwnInput reports whether a sub-node's $json is the current item, as it is for an app node that is the tool of an agent from version 3.
func getsOwnInput(sub, root *workflow.Node) bool {
	return kind(root) == "agent" && root.Version >= 3 && strings.HasSuffix(kind(sub), "Tool")
}

// transformsBatch reports whether a node only computes, on all its items at once.
func transformsBatch(n *workflow.Node) bool {
	switch kind(n) {
	case "merge", "compareDatasets", "aggregate", "summarize", "sort", "limit", "itemLists", "removeDuplicates",
		"convertToFile", "spreadsheetFile", "html", "aiTransform", "function":
		return true
	}
	return false
}

// effectOf takes a node to write, unless it is known not to.
func effectOf(n *workflow.Node) node.Effect {
	switch kind(n) {
	case "function", "removeDuplicates":
		return node.Write
	case "rssFeedRead", "compression", "editImage", "extractFromFile", "readPDF", "crypto", "jwt", "totp", "xml", "markdown",
		"dateTime", "set", "if", "filter", "switch":
		return node.Read
	case "httpRequest":
		if method := cmp.Or(n.Parameters.Text("method"), n.Parameters.Text("requestMethod"), "GET"); method == "GET" || method == "HEAD" {
			return node.Read
		}
	}
	if transformsBatch(n) {
		return node.Read
	}
	return node.Write
}

// outputsOf counts a node's outputs, without the error output. For most types only the wires tell.
func outputsOf(n *workflow.Node) int {
	options := item.AsObject(n.Parameters.Get("options"))
	switch kind(n) {
	case "if":
		return 2
	case "compareDatasets":
		return 4
	case "guardrails":
		if n.Parameters.Text("operation") != "sanitize" {
			return 2
		}
	case "sentimentAnalysis":
		return 1 + strings.Count(cmp.Or(options.Text("categories"), "Positive, Neutral, Negative"), ",")
	case "textClassifier":
		categories := len(item.AsArray(item.At(n.Parameters, "categories", "categories")))
		if options.Text("fallback") == "other" {
			categories++
		}
		return max(categories, 1)
	}
	if n.OnError == workflow.ErrorOutput {
		return max(len(n.Outputs)-1, 1)
	}
	return max(len(n.Outputs), 1)
}
