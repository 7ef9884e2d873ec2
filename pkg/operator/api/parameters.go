package api

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/workflow"
)

// A parameter that is ignored does harm: a lost filter selects everything, and a lost dryRun acts.
// So a route takes what openapi.yaml describes for it, and nothing else.

// noProjects answers any use of n8n's projects.
const noProjects = "Belay has no projects"

type parameter struct {
	Ref             string `yaml:"$ref"`
	Name            string `yaml:"name"`
	AllowEmptyValue bool   `yaml:"allowEmptyValue"`
}

type operation struct {
	// Parameters are those of the query; the path's are described beside the operations.
	Parameters  []parameter `yaml:"parameters"`
	RequestBody *struct{}   `yaml:"requestBody"`
}

// operations holds the described operations by their routes' patterns. It panics only if the program was built with a damaged description.
var operations = sync.OnceValue(func() map[string]*operation {
	var described struct {
		Paths      map[string]struct{ Get, Post, Put, Patch, Delete *operation }
		Components struct{ Parameters map[string]parameter }
	}
	if err := yaml.Unmarshal(description, &described); err != nil {
		panic(err)
	}
	byPattern := map[string]*operation{}
	for route, methods := range described.Paths {
		for method, op := range map[string]*operation{
			http.MethodGet: methods.Get, http.MethodPost: methods.Post, http.MethodPut: methods.Put, http.MethodPatch: methods.Patch, http.MethodDelete: methods.Delete,
		} {
			if op == nil {
				continue
			}
			for i, p := range op.Parameters {
				if p.Ref != "" {
					op.Parameters[i] = described.Components.Parameters[path.Base(p.Ref)]
				}
			}
			byPattern[method+" "+client.Prefix+route] = op
		}
	}
	return byPattern
})

// checkParameters refuses whatever the request's endpoint would not read.
func checkParameters(r *http.Request) error {
	op := operations()[r.Pattern]
	if op == nil {
		return nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest("the query: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if err := op.checkQuery(name, query[name]); err != nil {
			return err
		}
	}
	if op.RequestBody != nil {
		return nil
	}
	body, err := readBody(r, workflow.MaxBytes)
	if err == nil && !slices.Contains([]string{"", "{}", "null"}, string(bytes.Join(bytes.Fields(body), nil))) {
		return badRequest("this request takes no body")
	}
	return err
}

func (op *operation) checkQuery(name string, values []string) error {
	at := slices.IndexFunc(op.Parameters, func(p parameter) bool { return p.Name == name })
	switch {
	case name == "projectId":
		return badRequest("%s, so projectId cannot select anything", noProjects)
	case at < 0:
		return badRequest("%.60q is not a query parameter of this request, which takes %s", name, op.takes())
	case len(values) > 1:
		return badRequest("the query has %s more than once", name)
	case values[0] == "" && !op.Parameters[at].AllowEmptyValue:
		return emptyParameter(name)
	}
	return nil
}

func (op *operation) takes() string {
	var names []string
	for _, p := range op.Parameters {
		names = append(names, p.Name)
	}
	switch {
	case names != nil:
		return strings.Join(names, ", ")
	case op.RequestBody != nil:
		return "its options in the body"
	}
	return "none"
}

// lacking gives, for each of n8n's routes that Belay has no counterpart of, the reason.
func lacking() map[string]string {
	const noEvaluations = "Belay runs no evaluations"
	return map[string]string{
		"PUT /workflows/{id}/transfer":                     noProjects,
		"PUT /credentials/{id}/transfer":                   noProjects,
		"POST /credentials/{id}/test":                      "Belay has no test for a credential; run a workflow that uses it",
		"GET /workflows/{id}/test-runs":                    noEvaluations,
		"POST /workflows/{id}/test-runs":                   noEvaluations,
		"GET /workflows/{id}/test-runs/{runId}":            noEvaluations,
		"POST /workflows/{id}/test-runs/{runId}/cancel":    noEvaluations,
		"GET /workflows/{id}/test-runs/{runId}/test-cases": noEvaluations,
	}
}

// inProject is the part of a body by which n8n puts something in a project.
type inProject struct {
	ProjectID string `json:"projectId"`
}

func (p inProject) check() error {
	if p.ProjectID != "" {
		return badRequest("%s; leave projectId out", noProjects)
	}
	return nil
}

// timestamps are read-only, and may come back in a body that was made from an answer.
type timestamps struct {
	CreatedAt client.Time `json:"createdAt"`
	UpdatedAt client.Time `json:"updatedAt"`
}
