package main

import (
	"context"
	"flag"
	"log"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

var postgres = flag.String("postgres", "", "the `URL` of DBOS's database")

func dbosFlow(ctx dbos.Context, o order) (string, error) {
	return threeWrites(o, func(write func() (string, error)) (string, error) {
		return dbos.RunAsStep(ctx, func(context.Context) (string, error) { return write() })
	})
}

// onDBOS starts workflows directly, with no queue: its fastest path.
func onDBOS() runner {
	engine := must(dbos.NewContext(context.Background(), dbos.Config{DatabaseURL: *postgres, AppName: "peer"}))
	dbos.RegisterWorkflow(engine, dbosFlow)
	if err := dbos.Launch(engine); err != nil {
		log.Fatal(err)
	}
	return func(_ context.Context, o order) (string, error) {
		handle, err := dbos.RunWorkflow(engine, dbosFlow, o)
		if err != nil {
			return "", err
		}
		return handle.GetResult()
	}
}
