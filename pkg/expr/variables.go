package expr

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/item"
)

// plainVariables are the variables that are nothing but data.
func plainVariables() map[string]func(*Scope) item.Value {
	index := func(s *Scope) item.Value { return item.Number(s.Index) }
	runIndex := func(s *Scope) item.Value { return item.Number(s.RunIndex) }
	return map[string]func(*Scope) item.Value{
		"$itemIndex":      index,
		"$position":       index,
		"$thisItemIndex":  index,
		"$runIndex":       runIndex,
		"$thisRunIndex":   runIndex,
		"$binary":         func(s *Scope) item.Value { return fileViews(s.Item().Files) },
		"$vars":           func(s *Scope) item.Value { return s.Vars },
		"$nodeId":         func(s *Scope) item.Value { return item.String(s.Node.ID) },
		"$nodeVersion":    func(s *Scope) item.Value { return item.Number(s.Node.Version) },
		"$rawParameter":   func(s *Scope) item.Value { return s.Node.Parameters },
		"$idempotencyKey": func(s *Scope) item.Value { return item.String(s.World.IdempotencyKey()) },
		"$webhookId":      (*Scope).webhookID,
		"$mode":           (*Scope).startedBy,
		"$workflow":       (*Scope).aboutWorkflow,
		"$prevNode":       (*Scope).aboutPreviousNode,
	}
}

func (s *Scope) webhookID() item.Value {
	if s.Node.WebhookID == "" {
		return nil
	}
	return item.String(s.Node.WebhookID)
}

// startedBy is n8n's name for the way in which the execution began.
func (s *Scope) startedBy() item.Value {
	if s.Manual {
		return item.String("manual")
	}
	first := s.Node
	if runs := s.Runs.All(); len(runs) > 0 {
		first = s.Workflow.Node(runs[0].Node)
	}
	switch first.Type {
	case "n8n-nodes-base.webhook":
		return item.String("webhook")
	case "n8n-nodes-base.errorTrigger":
		return item.String("error")
	case "n8n-nodes-base.executeWorkflowTrigger":
		return item.String("integrated")
	}
	return item.String("trigger")
}

func (s *Scope) executionMode() item.Value {
	if s.Manual {
		return item.String("test")
	}
	return item.String("production")
}

func (s *Scope) aboutWorkflow() item.Value {
	return item.NewObject(3).Set("active", item.Bool(!s.Manual)).SetText("id", s.Workflow.ID).SetText("name", s.Workflow.Name)
}

func (s *Scope) aboutPreviousNode() item.Value {
	about := item.NewObject(3)
	if run, output := s.previousRun(); run != nil {
		about.SetText("name", run.Node).Set("outputIndex", item.Number(output)).Set("runIndex", item.Number(run.Index))
	}
	return about
}

func (s *Scope) environment(name string) (item.Value, error) {
	if !s.Env.Has(name) {
		return nil, failure("access to $env.%s is denied: that variable is not among those allowed by name", name)
	}
	return s.Env.Get(name), nil
}

func variablesLibrary() *library {
	plain := plainVariables()
	return &library{name: "variables", host: map[string]hostFunc{
		"plainNames": func(*Scope, arguments) (item.Value, error) { return textArray(slices.Sorted(maps.Keys(plain))), nil },
		"plain":      func(s *Scope, args arguments) (item.Value, error) { return plain[args.text(0)](s), nil },
		"extra":      func(s *Scope, args arguments) (item.Value, error) { return s.Extra.Get(args.text(0)), nil },
		"env":        func(s *Scope, args arguments) (item.Value, error) { return s.environment(args.text(0)) },
		"execution": func(s *Scope, _ arguments) (item.Value, error) {
			return item.NewObject(2).SetText("id", s.ID).Set("mode", s.executionMode()), nil
		},
		"resumeUrl":  func(s *Scope, _ arguments) (item.Value, error) { return item.String(s.World.ResumeURL()), nil },
		"customData": func(s *Scope, _ arguments) (item.Value, error) { return s.World.CustomData(), nil },
		"setCustomData": func(s *Scope, args arguments) (item.Value, error) {
			s.World.SetCustomData(args.text(0), args.text(1))
			return nil, nil
		},
		"fromAI":   fromAI,
		"about":    hostAbout,
		"list":     hostList,
		"count":    hostCount,
		"items":    hostItems,
		"fileData": hostFileData,
		"ancestor": func(s *Scope, args arguments) (item.Value, error) {
			return address(s.ancestorOf(args.text(0), args.integer(1, -1)))
		},
		"position": func(s *Scope, args arguments) (item.Value, error) {
			return address(s.positionIn(args.text(0), args.integer(1, -1)))
		},
	}, inner: map[string]realmFunc{"evaluate": (*realm).evaluateNested}}
}

// hostAbout tells one fact about a node, or with no name about the current one.
func hostAbout(s *Scope, args arguments) (item.Value, error) {
	n := s.Node
	if args.value(0) != nil {
		var err error
		if n, err = s.nodeNamed(args.text(0)); err != nil {
			return nil, err
		}
	}
	switch args.text(1) {
	case "runs":
		return item.Number(len(s.runsOf(n.Name))), nil
	case "hasRun":
		return item.Bool(s.hasRun(n.Name)), nil
	case "context":
		return s.noteOf(n.Name), nil
	case "parameters":
		return n.Parameters, nil
	}
	return item.String(n.Name), nil
}

func hostList(s *Scope, args arguments) (item.Value, error) {
	l, err := s.listOf(args.text(0), args.integer(1, connectedOutput), args.integer(2, latestRun))
	return item.Array{item.Number(l.run), item.Number(l.output)}, err
}

func address(ref item.Ref, err error) (item.Value, error) {
	return item.Array{item.Number(ref.Run), item.Number(ref.Output), item.Number(ref.Index)}, err
}

// listArgument reads the address of a list from the first two arguments.
func listArgument(args arguments) list { return list{args.integer(0, inputRun), args.integer(1, 0)} }

func hostCount(s *Scope, args arguments) (item.Value, error) {
	return item.Number(len(s.itemsOf(listArgument(args)))), nil
}

func hostItems(s *Scope, args arguments) (item.Value, error) {
	l := listArgument(args)
	items := s.itemsOf(l)
	end := max(min(args.integer(3, 0), len(items)), 0)
	start := min(max(args.integer(2, 0), 0), end)
	views := make(item.Array, 0, end-start)
	for i := start; i < end; i++ {
		paired := i
		if l.run != inputRun && len(items[i].From) > 0 {
			paired = int(items[i].From[0].Index)
		}
		views = append(views, view(items[i], paired))
	}
	return views, nil
}

// fileAt finds a file by its list, its item's index and its property.
func (s *Scope) fileAt(address arguments) (item.File, error) {
	items, index := s.itemsOf(listArgument(address)), address.integer(2, -1)
	if index >= 0 && index < len(items) {
		if file, ok := items[index].Files.Get(address.text(3)); ok {
			return file, nil
		}
	}
	return item.File{}, failure("item %d has no binary data named %q", index, address.text(3))
}

func hostFileData(s *Scope, args arguments) (item.Value, error) {
	file, err := s.fileAt(args)
	return item.String(base64.StdEncoding.EncodeToString(file.Data)), err
}

// maxNesting bounds $evaluateExpression within itself, since each level takes a realm.
const maxNesting = 8

type nestingKey struct{}

// evaluateNested is $evaluateExpression: the one way in which a workflow asks for text to be evaluated.
func (r *realm) evaluateNested(args arguments) (sandbox.Input, error) {
	inner := *r.scope
	depth, _ := inner.Ctx.Value(nestingKey{}).(int)
	if depth == maxNesting {
		return sandbox.Input{}, failure("expressions evaluate each other deeper than the limit of %d levels", maxNesting)
	}
	inner.Ctx = context.WithValue(inner.Ctx, nestingKey{}, depth+1)
	if deadline := r.machine.Limits.Deadline; !deadline.IsZero() {
		var cancel context.CancelFunc
		inner.Ctx, cancel = context.WithDeadlineCause(inner.Ctx, deadline, Halt(sandbox.ErrTime))
		defer cancel()
	}
	inner.Index = max(args.integer(1, inner.Index), 0)
	r.share.stepAside()
	value, err := Compile(args.text(0)).Eval(&inner)
	return sandbox.Data(value), err
}
