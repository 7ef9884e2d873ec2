package nodetype

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/workflow"
)

//go:embed reads_by_default.txt
var readsByDefault string

// readOperation leaves out "query", which may be any statement, and the likes of findOneAndUpdate.
var readOperation = regexp.MustCompile(`^(?:(?:get|list|search|download|lookup|read)(?:[A-Z].*)?|find|select|count|history|replies)$`)

// IsReadOperation reports whether an operation's name is that of a read.
func IsReadOperation(operation string) bool { return readOperation.MatchString(operation) }

// OnlyReads reports whether a node is known to read from another system and change nothing.
// The names of a community node's operations promise nothing.
func OnlyReads(n *workflow.Node) bool {
	name, inBase := strings.CutPrefix(plainType(n), Base)
	operation := n.Parameters.Text("operation")
	switch {
	case Has(n, Fetches):
		return true
	case strings.HasPrefix(n.Type, AI+"vectorStore"):
		return n.Parameters.Text("mode") == "load"
	case !inBase:
		return false
	case name == "httpRequest":
		return Method(n) == "GET" || Method(n) == "HEAD"
	case name == "airtop": // it reads by driving a browser
		return false
	case name == "rocketchat" && operation == "read": // this marks as read
		return false
	case operation == "":
		return defaultIsRead(name, n.Version, cmp.Or(n.Parameters.Text("resource"), "-"))
	}
	return IsReadOperation(operation)
}

// defaultIsRead is false for a version that is newer than the list, since that may have another default.
func defaultIsRead(name string, version float64, resource string) bool {
	_, rest, listed := strings.Cut(readsByDefault, "\n"+name+" ")
	if !listed {
		return false
	}
	line, _, _ := strings.Cut(rest, "\n")
	fields := strings.Fields(line)
	newest, err := strconv.ParseFloat(fields[0], 64)
	return err == nil && version <= newest && slices.Contains(fields[1:], resource)
}
