package secrets

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/server"
)

// provider replaces the refresh token on each use, and fails the test on a second use or a missing resource.
type provider struct {
	url string
	// issued numbers the latest tokens, and accepted the access token that the API takes.
	issued, accepted atomic.Int32
	rejected         atomic.Int32
	// hold delays the answer to a refresh that has been granted.
	hold atomic.Pointer[func()]
}

func newProvider(t *testing.T) *provider {
	p := &provider{}
	p.accepted.Store(1)
	p.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" {
			if r.Header.Get("Authorization") != fmt.Sprint("Bearer access-", p.accepted.Load()) {
				p.rejected.Add(1)
				w.WriteHeader(http.StatusUnauthorized)
			}
			return
		}
		number := p.issued.Add(1)
		if r.FormValue("refresh_token") != fmt.Sprint("refresh-", number-1) || r.FormValue("resource") != "urn:shop" || r.FormValue("grant_type") != "refresh_token" {
			t.Errorf("refresh %d was %v", number, r.Form)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		if hold := p.hold.Swap(nil); hold != nil {
			(*hold)()
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"access-%[1]d","refresh_token":"refresh-%[1]d"}`, number)
	})
	return p
}

func (p *provider) export(scope string) string {
	return `{"grantType":"authorizationCode","accessTokenUrl":"` + p.url + `/token","clientId":"app","clientSecret":"made-up","scope":"` + scope + `",
		"oauthTokenData":{"access_token":"access-0","refresh_token":"refresh-0","resource":"urn:shop"}}`
}

func (p *provider) deploy(belay testbed.Served) string {
	store(belay, "oAuth2Api", p.export("read"))
	return belay.Deploy(sketch.Series(sketch.Webhook("in", "lastNode"), authenticated(p.url, "oAuth2Api")).JSON())
}

func mustSucceed(t *testing.T, belay testbed.Served) {
	t.Helper()
	if reply, err := belay.Try(http.MethodPost, "/webhook/in", "{}"); err != nil || reply.Status != http.StatusOK {
		t.Errorf("a run gave %d %s, %v", reply.Status, reply.Text, err)
	}
}

func TestARefreshTokenIsSpentOnceAcrossTheFleet(t *testing.T) {
	t.Parallel()
	f := fleet.ForTest(t)
	started := func(p *fleet.Process, err error) string {
		if err == nil {
			err = p.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		return p.Address
	}
	nats, redis := started(f.NATS("nats")), started(f.Redis("redis"))
	// No worker can take all the runs, and the provider answers only once each has been turned away.
	const workers, slots = 3, 2
	var belay testbed.Served
	for range workers {
		belay = testbed.Serve(t, func(o *server.Options) {
			o.DataDir, o.NATS.URL, o.Redis.URL, o.Slots = "", "nats://"+nats, "redis://"+redis, slots
		})
	}
	p := newProvider(t)
	p.deploy(belay)
	p.hold.Store(new(func() {
		testbed.Eventually(t, "a second worker to meet the expired token", func() bool { return p.rejected.Load() > slots })
	}))
	var runs sync.WaitGroup
	for i := range int32(slots + 1) {
		runs.Go(func() { mustSucceed(t, belay) })
		testbed.Eventually(t, "the run to call", func() bool { return p.rejected.Load() > i })
	}
	runs.Wait()
	if got := p.issued.Load(); got != 1 {
		t.Errorf("the token was renewed %d times", got)
	}
}

func TestASpentTokenNeverComesBack(t *testing.T) {
	t.Parallel()
	belay, p := testbed.Serve(t), newProvider(t)
	workflowID := p.deploy(belay)
	expireAndRun := func() {
		t.Helper()
		p.accepted.Store(p.issued.Load() + 1)
		mustSucceed(t, belay)
	}
	expireAndRun()
	mustHold(t, store(belay, "oAuth2Api", p.export("read")), `"unchanged"`, "have been renewed")
	expireAndRun()
	mustHold(t, store(belay, "oAuth2Api", p.export("write")), `"updated"`)
	expireAndRun()

	// An operator changes the credential, and stops the run, while the provider's answer is on its way.
	p.hold.Store(new(func() {
		belay.API(http.MethodPatch, "credentials/c", `{"isPartialData":true,"data":{"scope":"all"}}`)
		belay.API(http.MethodPost, "credentials/rotate-key", "")
		belay.API(http.MethodPost, "executions/"+belay.List("executions?status=running&workflowId=" + workflowID)[0].Text("id")+"/stop", "{}")
	}))
	p.accepted.Add(1)
	belay.Send(http.MethodPost, "/webhook/in", "{}")
	mustSucceed(t, belay)
	expireAndRun()
	data, err := belay.Server.Catalog.Credential(workflow.CredentialRef{ID: "c"}, "oAuth2Api")
	if err != nil || data.Text("scope") != "all" || p.issued.Load() != 5 {
		t.Errorf("after %d renewals the scope is %q, %v", p.issued.Load(), data.Text("scope"), err)
	}
}

func TestALeaseIsTakenOverOnlyFromALostHolder(t *testing.T) {
	t.Parallel()
	change := func(belay testbed.Served, edit func()) error {
		return belay.Server.Catalog.ChangeCredential(context.Background(), workflow.CredentialRef{ID: "c"}, "oAuth2Api",
			func(data *item.Object) (*item.Object, error) { edit(); return data, nil })
	}
	lost, slow := testbed.Serve(t), testbed.Serve(t)
	store(lost, "oAuth2Api", "{}")
	store(slow, "oAuth2Api", "{}")
	var callers sync.WaitGroup
	callers.Go(func() { _ = change(lost, runtime.Goexit) })
	callers.Wait()

	holding, release := make(chan struct{}), make(chan struct{})
	var released atomic.Bool
	callers.Go(func() { _ = change(slow, func() { close(holding); <-release }) })
	<-holding
	callers.Go(func() {
		if err := change(slow, func() {
			if !released.Load() {
				t.Error("a live holder was overtaken")
			}
		}); err != nil {
			t.Error(err)
		}
	})
	if err := change(lost, func() {}); err != nil {
		t.Error(err)
	}
	time.Sleep(time.Second) // the other waiter has now looked for longer than it took to give up on the lost holder
	released.Store(true)
	close(release)
	callers.Wait()
}
