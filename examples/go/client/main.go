// Client deploys a workflow, starts it with bad input, and replays the dead
// letter with that corrected. It reads BELAY_URL and BELAY_API_KEY. See docs/go.md.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/belay-engine/belay/pkg/client"
)

//go:embed workflow.json
var export []byte

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	belay, err := client.New(os.Getenv("BELAY_URL"), os.Getenv("BELAY_API_KEY"))
	if err != nil {
		return err
	}
	if _, err := belay.Deploy(ctx, export); err != nil {
		return err
	}

	started, err := belay.Start(ctx, client.StartRequest{Path: "greet", Body: map[string]string{"name": ""}})
	if err != nil {
		return err
	}
	_, err = belay.Wait(ctx, started.ID)
	failed, ok := errors.AsType[*client.ExecutionError](err)
	if !ok {
		return errors.Join(errors.New("the execution was meant to fail"), err)
	}
	fmt.Printf("failed at %s: %s\n", failed.Execution.Node, failed.Execution.Code)

	replay, err := belay.Retry(ctx, started.ID, client.ReplayOptions{Input: json.RawMessage(`{"body": {"name": "world"}}`)})
	if err != nil {
		return err
	}
	for _, item := range replay.Output() {
		fmt.Printf("replayed: %s\n", item.JSON)
	}

	for execution, err := range belay.Executions(ctx, client.ExecutionFilter{Filter: client.Filter{WorkflowID: "greet"}}) {
		if err != nil {
			return err
		}
		fmt.Println("listed:", execution.Mode, execution.Status)
	}
	return nil
}
