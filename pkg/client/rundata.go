package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Data is an execution's items, in n8n's form.
type Data struct {
	Version    int        `json:"version"`
	StartData  struct{}   `json:"startData"`
	ResultData ResultData `json:"resultData"`
}

// ResultData is what each node gave, and how the execution failed.
type ResultData struct {
	Error            json.RawMessage `json:"error,omitempty"`
	RunData          RunData         `json:"runData"`
	LastNodeExecuted string          `json:"lastNodeExecuted,omitempty"`
}

// RunData holds each node's runs, of which there is at least one.
type RunData map[string][]NodeRun

// MarshalJSON writes the nodes in the order in which they first ran.
func (d RunData) MarshalJSON() ([]byte, error) {
	nodes := slices.SortedFunc(maps.Keys(d), func(a, b string) int { return cmp.Compare(d[a][0].ExecutionIndex, d[b][0].ExecutionIndex) })
	fields := make([][]byte, len(nodes))
	for i, node := range nodes {
		object, err := json.Marshal(map[string][]NodeRun{node: d[node]})
		if err != nil {
			return nil, err
		}
		fields[i] = object[1 : len(object)-1]
	}
	return slices.Concat([]byte("{"), bytes.Join(fields, []byte(",")), []byte("}")), nil
}

// NodeRun is one run of a node. It has either Data or an Error.
type NodeRun struct {
	// StartTime is in milliseconds since the Unix epoch, and ExecutionTime in milliseconds.
	StartTime      int64 `json:"startTime"`
	ExecutionIndex int   `json:"executionIndex"`
	// Source has an element for each input, which is nil if no node fed it.
	Source          []*Source       `json:"source"`
	Hints           []Hint          `json:"hints"`
	ExecutionTime   int64           `json:"executionTime"`
	ExecutionStatus Status          `json:"executionStatus"`
	Data            *Outputs        `json:"data,omitempty"`
	Error           json.RawMessage `json:"error,omitempty"`
	// Logs are the lines that the node's code printed.
	Logs          []string `json:"logs,omitempty"`
	SubExecutions []ID     `json:"subExecutions,omitempty"`
}

// Hint is something to know about a node run that did not fail, such as the items that a loop left.
type Hint struct {
	Message string `json:"message"`
}

// Source is the output of an earlier run.
type Source struct {
	PreviousNode       string `json:"previousNode"`
	PreviousNodeOutput int    `json:"previousNodeOutput"`
	PreviousNodeRun    int    `json:"previousNodeRun"`
}

// Outputs holds the items of each of a node's outputs.
type Outputs struct {
	Main [][]Item `json:"main"`
}

// Item is one unit of data.
type Item struct {
	JSON json.RawMessage `json:"json"`
	// Binary maps a property to a file's description, with its bytes in base64 under "data".
	Binary     json.RawMessage `json:"binary,omitempty"`
	PairedItem Pairings        `json:"pairedItem,omitempty"`
}

// Pairing names an input item that an item descends from.
type Pairing struct {
	Item  int `json:"item"`
	Input int `json:"input,omitempty"`
}

// Pairings is an item's parents. In JSON a single one stands alone, outside any list.
type Pairings []Pairing

// MarshalJSON implements json.Marshaler.
func (p Pairings) MarshalJSON() ([]byte, error) {
	if len(p) == 1 {
		return json.Marshal(p[0])
	}
	return json.Marshal([]Pairing(p))
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Pairings) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		*p = make(Pairings, 1)
		return json.Unmarshal(data, &(*p)[0])
	}
	return json.Unmarshal(data, (*[]Pairing)(p))
}
