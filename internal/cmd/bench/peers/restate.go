package main

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"time"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"
)

var (
	ingress   = flag.String("ingress", "", "the `address` of Restate's ingress")
	admin     = flag.String("admin", "", "the `address` of Restate's admin API")
	service   = flag.String("service", "", "the `address` on which to serve the handler")
	advertise = flag.String("advertise", "", "the `address` at which Restate reaches the handler")
)

func restateFlow(ctx restate.Context, o order) (string, error) {
	return threeWrites(o, func(write func() (string, error)) (string, error) {
		answer, failure := restate.Run(ctx, func(restate.RunContext) (string, error) { return write() })
		if failure != nil {
			return "", failure
		}
		return answer, nil
	})
}

// onRestate calls a plain service, with no key and no retained workflow: its fastest path.
func onRestate() runner {
	handler := server.NewRestate().WithLogger(slog.DiscardHandler, true).
		Bind(restate.NewService("Orders").Handler("run", restate.NewServiceHandler(restateFlow)))
	go func() { log.Fatal(handler.Start(context.Background(), *service)) }()
	deployment := map[string]string{"uri": "http://" + *advertise}
	for began := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		_, err := post[struct{}]("http://"+*admin+"/deployments", deployment)
		if err == nil {
			break
		}
		if time.Since(began) > time.Minute {
			log.Fatal(err)
		}
	}
	return func(_ context.Context, o order) (string, error) {
		return post[string]("http://"+*ingress+"/Orders/run", o)
	}
}
