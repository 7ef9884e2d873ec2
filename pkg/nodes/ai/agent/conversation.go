package agent

import (
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/chat"
)

// conversation is one try of an agent on one item.
type conversation struct {
	*agent
	context *node.Context
	offer   *chat.Offer
	// format is nil without a parser.
	format *chat.Format
	asked  chat.Message
	prompt chat.Prompt
	// opening is how many messages came before the first turn.
	opening int
}

func (a *agent) run(c *node.Context, text item.Value) error {
	talk := &conversation{agent: a, context: c}
	turns, showsSteps := c.Int("options.maxIterations"), c.Bool("options.returnIntermediateSteps")
	if err := talk.open(text); err != nil {
		return err
	}
	answer, err := talk.hold(turns)
	if err != nil {
		return err
	}
	output, remembered, err := outputOf(answer, talk.format)
	if err != nil {
		return err
	}
	if err := a.memory.Keep(c, c.Item(), talk.exchange(remembered)); err != nil {
		return err
	}
	if showsSteps {
		output.Set("intermediateSteps", talk.steps())
	}
	c.Emit(item.Item{JSON: output})
	return nil
}

// open builds the first turn's prompt.
func (t *conversation) open(text item.Value) (err error) {
	c := t.context
	if t.asked, err = userMessage(text); err != nil {
		return err
	}
	files, err := filesMessage(c)
	if err != nil {
		return err
	}
	system, finalTools := c.Text("options.systemMessage"), []chat.Tool(nil)
	if t.parser != nil {
		if t.format, err = t.parser.Prepare(c); err != nil {
			return err
		}
		var instructions string
		instructions, finalTools = askFor(t.format)
		system = strings.TrimLeft(system+"\n\n"+instructions, "\n")
	}
	if t.offer, err = t.tools.Offer(c); err != nil {
		return err
	}
	recalled, err := t.memory.Recall(c, c.Item())
	if system != "" {
		t.prompt.Messages = []chat.Message{{From: chat.System, Text: system}}
	}
	t.prompt.Recalled, t.prompt.RecalledAt = len(recalled), len(t.prompt.Messages)
	t.prompt.Messages = slices.Concat(t.prompt.Messages, recalled, []chat.Message{t.asked}, files)
	t.prompt.Tools, t.opening = slices.Concat(t.offer.Tools, finalTools), len(t.prompt.Messages)
	return err
}

// hold takes turns until the model answers.
func (t *conversation) hold(turns int) (answer string, err error) {
	for range turns {
		reply, err := t.models.Ask(t.context, t.context.Item(), &t.prompt)
		if err != nil {
			return "", err
		}
		if answer, isFinal := finalText(reply, t.format); isFinal {
			return answer, nil
		}
		if err := t.offer.Answer(&t.prompt, reply); err != nil {
			return "", err
		}
	}
	failure := fault.New(fault.IterationLimit, "the agent has no answer after its Max Iterations of %d turns", turns)
	failure.Permanent = true // another try would go through the same recorded turns
	return "", failure
}

// exchange is what a memory keeps. From version 3 that takes in the tool calls.
func (t *conversation) exchange(answer string) []chat.Message {
	exchange := []chat.Message{t.asked}
	if t.tools.Stepwise {
		for _, message := range t.prompt.Messages[t.opening:] {
			message.Native = nil
			exchange = append(exchange, message)
		}
	}
	return append(exchange, chat.Message{From: chat.Assistant, Text: answer})
}
