package trial

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/expr/seal"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/pb"
	"github.com/belay-engine/belay/pkg/scheduler"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// callerWaits is how long a caller waits for its answer.
const callerWaits = 10 * time.Minute

// begin starts the execution as production would: by a call to its webhook, or else with its trigger's items.
func (w *world) begin(plan *engine.Plan) error {
	trigger, in := plan.Compiled(w.trial.trigger), w.trial.Input
	if in.Items == nil && takesRequests(trigger) {
		w.result.Response = &node.Response{}
		for _, route := range catalog.Routes(plan) {
			if route.Node == trigger {
				// A path with parameters lies under the node's id, which a case need not know.
				path := strings.TrimSuffix(route.Path, trigger.Program.Webhook.Path)
				w.call(publicURL+scheduler.WebhookPath+path, trigger, in.Request, func(response node.Response) { *w.result.Response = response })
			}
		}
		return nil
	}
	items, mode := in.Items, journal.ModeTrigger
	switch kind := trigger.Program.Trigger; {
	case items == nil && kind == node.OnSchedule:
		items = []item.Item{trigger.Program.Schedule.Item(w.began.In(w.env.Zone(plan)))}
	case items == nil:
		items = []item.Item{item.Empty()}
	case kind == node.OnWebhook:
		mode = journal.ModeWebhook
	}
	draft := w.env.Draft(plan, &pb.Start{Id: 1, Mode: mode}, w.began.UnixNano())
	draft.Trigger(w.ctx, trigger, items, 0)
	return w.queue.Enqueue(w.ctx, draft.Task(nil))
}

// call sends a request to a node's webhook, which lies under an address. Take gets the answer, with the world locked.
func (w *world) call(address string, to *engine.Node, given casefile.Request, take func(node.Response)) {
	webhook := to.Program.Webhook
	target, _ := url.Parse(address) // Belay made it
	target = wire.WithQuery(target.JoinPath(cmp.Or(given.Path, webhook.Path)), wire.EncodeQuery(given.Query, wire.Brackets))
	body := given.Bytes()
	ctx, hangUp := context.WithCancel(w.ctx)
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	request.Method, request.Header = cmp.Or(given.Method, webhook.Methods[0]), headersOf(given.Content)
	request.RemoteAddr = net.JoinHostPort(cmp.Or(given.Address, "127.0.0.1"), "1")
	for name, values := range w.proofs(to, given) {
		if request.Header[name] == nil {
			request.Header[name] = values
		}
	}
	w.locked(func() { w.busy++ })
	w.running.Go(func() {
		defer hangUp()
		defer time.AfterFunc(callerWaits, hangUp).Stop()
		answer := httptest.NewRecorder()
		w.scheduler.ServeHTTP(answer, request)
		var response node.Response
		if ctx.Err() == nil {
			response = node.Response{Status: answer.Code, Header: answer.Header(), Body: answer.Body.Bytes()}
		}
		w.changing(func() {
			w.busy--
			take(response)
		})
	})
}

// proofs returns the headers by which a rightful caller would show who it is.
func (w *world) proofs(to *engine.Node, given casefile.Request) http.Header {
	proved := http.Request{Header: http.Header{}}
	for credentialType, ref := range to.Credentials {
		data, _ := w.trial.credentialOf(ref, credentialType) // the webhook says what is wrong with it
		switch credentialType {
		case "httpBasicAuth":
			proved.SetBasicAuth(data.Text("user"), data.Text("password"))
		case "httpHeaderAuth":
			proved.Header.Set(data.Text("name"), data.Text("value"))
		case "jwtAuth":
			proved.Header.Set("Authorization", "Bearer "+token(data, given.Claims))
		}
	}
	if s := given.Signature; s != nil {
		proved.Header.Set(s.Header, s.Prefix+sign(s, given.Bytes()))
	}
	return proved.Header
}

// token gives "" unless the credential has a shared secret to sign with.
func token(credential, claims *item.Object) string {
	method, shared := jwt.GetSigningMethod(cmp.Or(credential.Text("algorithm"), "HS256")).(*jwt.SigningMethodHMAC)
	if !shared {
		return ""
	}
	payload := jwt.MapClaims{}
	_ = json.Unmarshal(item.AppendJSON(nil, claims.Clone()), &payload)                              // an object always fits
	signed, _ := jwt.NewWithClaims(method, payload).SignedString([]byte(credential.Text("secret"))) // any bytes are a key
	return signed
}

func sign(s *casefile.Signature, body []byte) string {
	hash, _ := seal.HashNamed(s.Algorithm)
	mac := hmac.New(hash.New, []byte(s.Secret))
	mac.Write([]byte(s.Before))
	mac.Write(body)
	if s.Base64 {
		return base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return hex.EncodeToString(mac.Sum(nil))
}
