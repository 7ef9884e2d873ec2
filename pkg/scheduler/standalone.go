package scheduler

import (
	"context"
	"math"
	"net/http"

	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/scheduler/order"
	"github.com/belay-engine/belay/pkg/store/catalog"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// Routes is where a scheduler finds webhooks. *catalog.Catalog implements it.
type Routes interface {
	Published(context.Context) (*catalog.Published, error)
	Sync(context.Context) error
}

// Standalone serves webhooks and resume URLs as a scheduler does, for a test that has no streams. Its ids count from 1,
// and a call finds nobody ahead of it in a line.
func Standalone(dispatcher *Dispatcher, routes Routes) http.Handler {
	s := &Scheduler{Dispatcher: dispatcher, routes: routes, ids: ids{end: math.MaxUint64}}
	s.Environment, s.Ledger = dispatcher.intake.Environment, dispatcher.intake.Ledger
	s.Usher = order.New(order.Config{Rules: func() *policy.File { return nil }})
	mux := http.NewServeMux()
	mux.HandleFunc(WebhookPath, s.ServeWebhook)
	mux.HandleFunc(runner.ResumePath, s.ServeResume)
	return mux
}
