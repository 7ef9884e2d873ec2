package cases

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/cli/cases/trial"
)

// way is a way in which a call can fail.
type way struct {
	answer casefile.Answer
	// lasts is true if every try fails so, and not just the first.
	lasts bool
}

func ways() []way {
	status := func(status int) casefile.Answer { return casefile.Answer{Status: status} }
	trouble := func(trouble casefile.Trouble) casefile.Answer { return casefile.Answer{Trouble: trouble} }
	return []way{
		{status(http.StatusServiceUnavailable), false}, {status(http.StatusTooManyRequests), false},
		{trouble(casefile.Timeout), false}, {trouble(casefile.Dropped), false}, {trouble(casefile.Crash), false},
		{status(http.StatusBadRequest), true}, {status(http.StatusServiceUnavailable), true},
		{trouble(casefile.Unreachable), true}, {trouble(casefile.Timeout), true},
	}
}

// site is the operations that a node makes alike, for different items, runs or pages.
type site struct {
	first      *trial.Call
	operations []string
	tried      int
	findings   []*finding
}

// finding is a verdict, and the ways of failing that lead to it.
type finding struct {
	verdict
	ways []way
	// operations are those of the site for which they do, counted from 1.
	operations []int
}

// mostSitesOfNode bounds how many different calls of one item are told apart, as a script may make any number.
const mostSitesOfNode = 10

// sitesOf groups a test run's operations by their node, and by which of an item's different calls they are.
func sitesOf(calls []*trial.Call) (sites []*site) {
	type siteKey struct {
		trial.Place
		kind int
	}
	byKey, seen, kinds := map[siteKey]*site{}, map[string]bool{}, map[string][]string{}
	for _, call := range calls {
		if seen[call.Operation] {
			continue
		}
		seen[call.Operation] = true
		ofItem := fmt.Sprint(call.Chain, call.Slot.OfItem())
		kind := slices.Index(kinds[ofItem], call.Summary)
		if kind < 0 {
			if kind = len(kinds[ofItem]); kind < mostSitesOfNode {
				kinds[ofItem] = append(kinds[ofItem], call.Summary)
			}
		}
		key := siteKey{call.Place, kind}
		if byKey[key] == nil {
			byKey[key] = &site{first: call}
			sites = append(sites, byKey[key])
		}
		byKey[key].operations = append(byKey[key].operations, call.Operation)
	}
	return sites
}

// sample says which of a site's operations are tried.
type sample string

const (
	everyCall  sample = ""
	threeCalls sample = "the first, the middle one and the last were tried"
	oneCall    sample = "the middle one was tried"
	// largeCase is the number of calls past which one is enough, since each fault makes them all again.
	largeCase = 500
)

// of returns places among so many operations.
func (s sample) of(count int) (places []int) {
	for at := range count {
		atAnEnd := at == 0 || at == count-1
		if s == everyCall || at == count/2 || s == threeCalls && atAnEnd {
			places = append(places, at)
		}
	}
	return places
}

// survey is what becomes of a case under each fault.
type survey struct {
	sites  []*site
	sample sample
	// assumed are the nodes that only a fault led to, and for which the case has no answer.
	assumed []string
}

func surveyFaults(ctx context.Context, t *trial.Trial, before *trial.Result, allCalls bool) (*survey, error) {
	found := &survey{sites: sitesOf(before.Calls), sample: threeCalls}
	if allCalls {
		found.sample = everyCall
	} else if len(before.Calls) > largeCase {
		found.sample = oneCall
	}
	for _, s := range found.sites {
		places := found.sample.of(len(s.operations))
		s.tried = len(places)
		for _, w := range ways() {
			var findings []*finding
			for _, at := range places {
				after, err := t.Run(ctx, &trial.Fault{Before: before, Operation: s.operations[at], Answer: w.answer, Lasts: w.lasts})
				if err != nil {
					return nil, fmt.Errorf("with %s for %q: %w", waysName([]way{w}), s.first.Node, err)
				}
				found.noteAssumed(after.Calls)
				findings = withOperation(findings, judge(before, after), w, at+1)
			}
			s.merge(findings)
		}
	}
	return found, nil
}

func (found *survey) noteAssumed(calls []*trial.Call) {
	for _, call := range calls {
		if call.Assumed && !slices.Contains(found.assumed, call.Node) {
			found.assumed = append(found.assumed, call.Node)
		}
	}
}

func withOperation(findings []*finding, v verdict, w way, operation int) []*finding {
	for _, f := range findings {
		if f.verdict == v {
			f.operations = append(f.operations, operation)
			return findings
		}
	}
	return append(findings, &finding{v, []way{w}, []int{operation}})
}

// merge gives ways that come to the same a line together.
func (s *site) merge(findings []*finding) {
	for _, f := range findings {
		at := slices.IndexFunc(s.findings, func(other *finding) bool {
			return other.verdict == f.verdict && slices.Equal(other.operations, f.operations)
		})
		if at < 0 {
			s.findings = append(s.findings, f)
		} else {
			s.findings[at].ways = append(s.findings[at].ways, f.ways...)
		}
	}
}

// waysName reads as in "once: 503 429; always: 400".
func waysName(ways []way) string {
	var once, always, parts []string
	for _, w := range ways {
		if w.lasts {
			always = append(always, answerName(w.answer))
		} else {
			once = append(once, answerName(w.answer))
		}
	}
	if once != nil {
		parts = append(parts, "once: "+strings.Join(once, " "))
	}
	if always != nil {
		parts = append(parts, "always: "+strings.Join(always, " "))
	}
	return strings.Join(parts, "; ")
}

// lines lays the survey out, in lines whose cells tabs divide.
func (found *survey) lines() (lines []string) {
	for _, s := range found.sites {
		heading := s.first.Node + ": " + shortened(s.first.Summary)
		switch count := len(s.operations); {
		case s.tried < count:
			heading += fmt.Sprintf(" (%d calls; %s)", count, found.sample)
		case count > 1:
			heading += fmt.Sprintf(" (%d calls)", count)
		}
		lines = append(lines, row(heading))
		for _, f := range s.findings {
			mark, name := "  ", waysName(f.ways)
			if f.risky {
				mark = "! "
			}
			if len(f.operations) < s.tried {
				name += " (call " + ranges(f.operations) + ")"
			}
			lines = append(lines, row(mark+name, f.text))
		}
	}
	if found.sites == nil {
		lines = append(lines, "It makes no calls, so there is none to fail.")
	}
	if found.assumed != nil {
		lines = append(lines, row("The case has no answer for these, which were taken to succeed: "+strings.Join(found.assumed, ", ")))
	}
	return lines
}

// ranges reads as in "1, 3-9".
func ranges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		last := 0
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := fmt.Sprint(numbers[0])
		if last > 0 {
			part += fmt.Sprint("-", numbers[last])
		}
		parts, numbers = append(parts, part), numbers[last+1:]
	}
	return strings.Join(parts, ", ")
}
