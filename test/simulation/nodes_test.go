package simulation

import (
	"context"
	"fmt"
	"time"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// simulatedSpecs are node types that do in Go what users' nodes and scripts do.
func simulatedSpecs() []node.Spec {
	spec := func(name string, compile func(*node.Config) node.Program) node.Spec {
		return node.Spec{Type: "n8n-nodes-base." + name, Versions: []float64{1}, Compile: func(config *node.Config) (node.Program, error) {
			program := compile(config)
			program.Each, program.All = inTurn(program.Each), inTurn(program.All)
			return program, nil
		}}
	}
	return []node.Spec{
		spec("fork", func(*node.Config) node.Program { return node.Program{Outputs: 2, Each: fork} }),
		spec("call", func(config *node.Config) node.Program {
			return node.Program{Parallel: config.Literal("parallel") == "true", Each: call}
		}),
		spec("script", func(*node.Config) node.Program {
			return node.Program{Script: node.Script{SharesState: true, MayCall: true}, Each: script}
		}),
		spec("count", func(config *node.Config) node.Program {
			return node.Program{Script: node.Script{SharesState: true, UsesStaticData: true, MayCall: config.Literal("calls") != "0"}, Each: count}
		}),
		spec("undo", func(*node.Config) node.Program { return node.Program{Each: takeBack} }),
		spec("ask", func(*node.Config) node.Program { return node.Program{All: ask} }),
		spec("caller", func(*node.Config) node.Program { return node.Program{Each: callTool} }),
	}
}

// inTurn gives each call of a node's function an instant of its own, also when items begin together.
func inTurn(function func(*node.Context) error) func(*node.Context) error {
	if function == nil {
		return nil
	}
	return func(c *node.Context) error {
		name := fmt.Sprint(c.ID, c.Node.Name, c.Index)
		if c.Request != nil { // a sub-node has only its caller's item
			name += fmt.Sprint(c.Item().From)
		}
		if err := processOf(c.Ctx).pause(name); err != nil {
			return err
		}
		return function(c)
	}
}

// fork routes items by chance, so a run that is lost and made again differs.
func fork(c *node.Context) error {
	c.EmitTo(processOf(c.Ctx).world.draw(2), c.Item())
	return nil
}

// send calls the API, with the time, a random number and a variable in the request. It returns the call's key.
func send(c *node.Context, what string, effect node.Effect) (key string, err error) {
	body := fmt.Sprintf("%s %s %s %d %d %s %d", what, item.JSON(c.Item().Object().Get("id")), c.ID,
		c.World.Now().UnixMilli(), c.World.Random(), c.Text("note"), c.Int("edition"))
	sent := request{
		body: body, effect: effect, repeatable: effect != node.Write || c.Node.Retry.Enabled(), workflowID: c.Workflow.ID, built: time.Now(),
	}
	sent.ticket, key = c.Arguments.Text("ticket"), c.World.IdempotencyKey()
	_, err = c.Do(node.Operation{
		Summary: c.Node.Name, Request: [][]byte{[]byte(body)}, Effect: effect, Host: "api:443",
		Send: func(ctx context.Context, key string) ([]byte, error) { return processOf(ctx).send(ctx, key, sent) },
	})
	return key, err
}

// emit passes the item on, with the keys of the calls that the node took for successes.
func emit(c *node.Context, keys ...string) {
	done := make(item.Array, len(keys))
	for i, key := range keys {
		done[i] = item.String(key)
	}
	in := c.Item().Object()
	c.Emit(item.Item{JSON: item.NewObject(3).Set("id", in.Get("id")).Set("done", done).Set("link", in.Get("link"))})
}

func call(c *node.Context) error {
	if len(c.Node.Credentials) > 0 {
		if _, err := c.Host.Credential("api"); err != nil {
			return err
		}
	}
	var keys []string
	for range c.Int("calls") {
		key, err := send(c, "call", node.Effect(c.Int("effect")))
		if err != nil {
			return err
		}
		keys = append(keys, key)
	}
	emit(c, keys...)
	return nil
}

// script catches a failed charge and charges by another call, and then sends a receipt.
func script(c *node.Context) error {
	charge, err := send(c, "charge", node.Write)
	if err != nil {
		charge, err = send(c, standIn, node.Write)
	}
	if err != nil {
		return err
	}
	receipt, err := send(c, "receipt", node.Write)
	emit(c, charge, receipt)
	return err
}

const standIn = "charge by the backup"

func countOf(static *item.Object) int {
	count, _ := static.Get("count").(item.Number)
	return int(count)
}

// count adds one to a count in static data for each item.
func count(c *node.Context) error {
	static, err := c.World.StaticData()
	if err != nil {
		return err
	}
	if c.Int("calls") > 0 {
		if _, err := send(c, "counted", node.Write); err != nil {
			return err
		}
	}
	c.World.SetStaticData(static.Clone().Set("count", item.Number(countOf(static)+1)))
	emit(c)
	return nil
}

const asking = "approve at "

// ask sends someone the resume URL.
func ask(c *node.Context) error {
	link := c.World.ResumeURL()
	_, err := send(c, asking+link, node.Write)
	c.Emit(item.Item{JSON: item.NewObject(2).Set("id", c.Item().Object().Get("id")).SetText("link", link)})
	return err
}

// callTool has a sub-node make its calls, and then makes one of its own.
func callTool(c *node.Context) error {
	given, err := c.Host.CallSubNode(node.SubCall{Node: "Tool", Item: c.Item()})
	if err != nil {
		return err
	}
	w := processOf(c.Ctx).world
	w.locked(func() { w.seen["sub-node"]++ })
	_, err = send(c, "answer", node.Write)
	c.Emit(given...)
	return err
}
