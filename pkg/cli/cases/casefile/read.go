package casefile

import (
	"errors"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/model/charset"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
)

// MaxBytes bounds a file.
const MaxBytes = 64 << 20

type reader struct {
	yamlfile.Reader
	// open reads a file that a case names.
	open func(path string) ([]byte, error)
	// atTop is true while the keys that hold for all cases are read.
	atTop bool
}

// Read returns a file's cases. It fails with the first mistake, as a *yamlfile.Mistake.
func Read(source []byte, open func(path string) ([]byte, error)) ([]*Case, error) {
	if len(source) > MaxBytes {
		return nil, yamlfile.Mistaken(1, "the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	text, err := charset.Decode(source, "")
	if err != nil {
		return nil, yamlfile.Mistaken(1, "%v", err)
	}
	root, err := yamlfile.Parse(text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, yamlfile.Mistaken(1, "the file has no cases")
	}
	r := &reader{open: open, atTop: true}
	if r.checkSize(root); r.Err() != nil {
		return nil, r.Err()
	}
	// The usual time is a Monday morning.
	shared, list := &Case{Now: time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)}, root
	known := r.settings(shared, &shared.Scripts[1])
	known["cases"] = func(n *yaml.Node) { list = n }
	r.Fields(root, "the file", known)
	r.atTop = false
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		r.Refuse(list, "the file needs cases: a list in which each starts with a dash")
	}
	var cases []*Case
	lines := map[string]int{}
	for i := 0; i < len(list.Content) && r.Err() == nil; i++ {
		c := r.oneCase(list.Content[i], *shared)
		if line, taken := lines[c.Name]; taken {
			r.Refuse(list.Content[i], "the case in line %d is also named %q", line, c.Name)
		}
		lines[c.Name], cases = c.Line, append(cases, c)
	}
	return cases, r.Err()
}

func (r *reader) oneCase(n *yaml.Node, c Case) *Case {
	c.Line = n.Line
	known := r.settings(&c, &c.Scripts[0])
	known["name"] = func(n *yaml.Node) { c.Name = r.Text(n) }
	known["expect"] = func(n *yaml.Node) { c.Expect = r.expectations(n) }
	if r.Fields(n, "a case", known); c.Name == "" {
		r.Refuse(n, "the case needs a name")
	}
	return &c
}

// settings are the keys that stand in a case, or at the top for all cases. They change nothing that c shares with others.
func (r *reader) settings(c *Case, scripts *[]Script) yamlfile.Fields {
	return yamlfile.Fields{
		"workflow": func(n *yaml.Node) { c.Workflow = r.name(n) },
		"trigger":  func(n *yaml.Node) { c.Trigger = r.name(n) },
		"now":      func(n *yaml.Node) { c.Now = yamlfile.Parsed(&r.Reader, n, parseNow) },
		"vars": func(n *yaml.Node) {
			c.Vars = c.Vars.Clone()
			r.entries(n, func(key Name, value *yaml.Node) {
				r.Field = "the variable " + key.Text
				c.Vars.SetText(key.Text, r.anyText(value))
			})
		},
		"credentials": func(n *yaml.Node) {
			r.entries(n, func(key Name, value *yaml.Node) {
				r.Field = "the credential " + key.Text
				c.Credentials = append(slices.Clip(c.Credentials), Credential{key, r.object(value)})
			})
		},
		"input":      func(n *yaml.Node) { r.input(n, &c.Input) },
		"answers":    func(n *yaml.Node) { *scripts = r.scripts(n) },
		"resume":     func(n *yaml.Node) { c.Resumes = listOf(r, n, r.resume) },
		"approvals":  func(n *yaml.Node) { c.Approvals = r.approvals(n) },
		"alertNodes": func(n *yaml.Node) { c.AlertNodes = listOf(r, n, r.name) },
	}
}

// parseNow keeps to the years that the virtual clock can reach, with room to run.
func parseNow(text string) (time.Time, error) {
	now, err := time.Parse(time.RFC3339, text)
	if year := now.UTC().Year(); err != nil || year < 2000 || year > 2200 {
		return now, errors.New("give a time from the years 2000 to 2200, such as 2026-01-05T09:00:00Z")
	}
	return now, nil
}

func (r *reader) duration(n *yaml.Node) time.Duration {
	return yamlfile.Parsed(&r.Reader, n, policy.ParseDuration)
}

func (r *reader) input(n *yaml.Node, in *Input) {
	known := r.request(&in.Request)
	known["items"] = func(n *yaml.Node) {
		in.Items = listOf(r, n, func(n *yaml.Node) item.Item {
			r.Field = "an item"
			return item.Item{JSON: r.object(n)}
		})
	}
	in.Line = n.Line
	given := r.Fields(n, "input", known)
	r.checkOneBody(given)
	switch {
	case given["items"] == nil:
		in.Items = nil
	case len(given) > 1:
		r.Refuse(given["items"], "input is either items or a request, not both")
	}
}

func (r *reader) resume(n *yaml.Node) Resume {
	resume := Resume{Line: n.Line}
	known := r.request(&resume.Request)
	known["node"] = func(n *yaml.Node) { resume.Node = r.name(n) }
	known["after"] = func(n *yaml.Node) { resume.After = r.duration(n) }
	r.checkOneBody(r.Fields(n, "a call to a resume URL", known))
	return resume
}

func (r *reader) approvals(n *yaml.Node) (approvals []Approval) {
	r.entries(n, func(tool Name, word *yaml.Node) {
		r.Field = "the approval of " + tool.Text
		approvals = append(approvals, Approval{tool, yamlfile.Choice(&r.Reader, word, "approve", "decline") == "approve"})
	})
	return approvals
}
