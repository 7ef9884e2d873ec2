package trial

import (
	"cmp"
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
)

// Fault is a way in which one operation goes wrong, in a case that is run again.
type Fault struct {
	// Before is the test run without it. Other operations get the answers that they got there, in whatever order they now come.
	Before    *Result
	Operation string
	Answer    casefile.Answer
	// Lasts gives every try that answer, and not just the first.
	Lasts bool
}

// answers hands out a case's answers.
type answers struct {
	scripts [2][]casefile.Script
	// left holds the sequences of each script that has been used, by the item that they are kept for.
	left map[*casefile.Script]map[int]*sequence

	fault *Fault
	// faulted is the first call that got the fault's answer.
	faulted *Call
	before  map[string]*sequence
}

// sequence gives each answer as many times as it says, and the last for good.
type sequence struct {
	answers []casefile.Answer
	// begun is true once the first of them has been given.
	begun bool
}

func (s *sequence) next() casefile.Answer {
	answer := s.answers[0]
	s.answers[0].Times--
	s.begun = true
	if answer.Times <= 1 && len(s.answers) > 1 {
		s.answers, s.begun = s.answers[1:], false
	}
	return answer
}

func (s *sequence) ungiven() []casefile.Answer {
	if s.begun {
		return s.answers[1:]
	}
	return s.answers
}

func extend[Key comparable](sequences map[Key]*sequence, key Key, answer casefile.Answer) {
	if sequences[key] == nil {
		sequences[key] = &sequence{}
	}
	sequences[key].answers = append(sequences[key].answers, answer)
}

func newAnswers(c *casefile.Case, fault *Fault) *answers {
	a := &answers{scripts: c.Scripts, left: map[*casefile.Script]map[int]*sequence{}, fault: fault, before: map[string]*sequence{}}
	if fault != nil {
		for _, call := range fault.Before.Calls {
			once := call.Answer
			once.Times = 1
			extend(a.before, call.Operation, once)
		}
	}
	return a
}

// give sets a call's answer.
func (a *answers) give(call *Call) {
	call.TriesAgain = a.faulted != nil && a.triesAgain(call)
	if a.isStruck(call) {
		a.faulted, call.Injected, call.Answer = cmp.Or(a.faulted, call), true, a.fault.Answer
		return
	}
	chosen := a.before[call.Operation]
	if chosen == nil {
		chosen = a.scripted(call)
	}
	if chosen == nil {
		call.Answer, call.Assumed = casefile.Success(), true
		return
	}
	call.Answer = chosen.next()
}

// triesAgain reports whether a call is the workflow's own new try of the faulted one, as by a wire that leads back to its node
// or to the node that runs its sub-workflow. That is an operation of its own, and its body may differ.
func (a *answers) triesAgain(call *Call) bool {
	isNew := a.before[call.Operation] == nil
	return isNew && call.Place == a.faulted.Place && call.Via == a.faulted.Via && call.Summary == a.faulted.Summary
}

// isStruck reports whether a call gets the fault's answer.
func (a *answers) isStruck(call *Call) bool {
	isOwn := a.fault != nil && call.Operation == a.fault.Operation
	if a.faulted == nil {
		return isOwn
	}
	return a.fault.Lasts && (isOwn || call.TriesAgain || call.Repeats(a.faulted))
}

// ungiven returns what no call got of the case's own answers.
func (a *answers) ungiven() (scripts []casefile.Script) {
	for i, script := range a.scripts[0] {
		sequences, left := a.sequencesOf(&a.scripts[0][i]), casefile.Script{For: script.For}
		for _, index := range slices.Sorted(maps.Keys(sequences)) {
			left.Answers = append(left.Answers, sequences[index].ungiven()...)
		}
		scripts = append(scripts, left)
	}
	return scripts
}

// scripted prefers the case's answers to its file's, and of either a node's to a host's.
func (a *answers) scripted(call *Call) *sequence {
	for _, scripts := range a.scripts {
		for _, fits := range []func(string) bool{call.Is, call.goesTo} {
			at := slices.IndexFunc(scripts, func(s casefile.Script) bool { return fits(s.For.Text) })
			if at < 0 {
				continue
			}
			for _, index := range []int{int(call.Slot.Item), casefile.AnyItem} {
				if found := a.sequencesOf(&scripts[at])[index]; found != nil {
					return found
				}
			}
		}
	}
	return nil
}

func (a *answers) sequencesOf(script *casefile.Script) map[int]*sequence {
	if a.left[script] == nil {
		a.left[script] = map[int]*sequence{}
		for _, answer := range script.Answers {
			extend(a.left[script], answer.Item, answer)
		}
	}
	return a.left[script]
}
