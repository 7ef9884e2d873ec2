package recall

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/journal"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/node/nodetype"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/worker/runner"
)

// input gives a webhook's call as the request that it was, if its item tells that, and anything else as items.
func (w *writer) input(plan *engine.Plan, trigger *engine.Node, run *client.NodeRun) *item.Object {
	if request := w.request(plan, trigger, run); request != nil {
		return request
	}
	items := item.Array{}
	for _, it := range slices.Concat(run.Data.Main...) {
		if items = append(items, w.withoutSecrets("", parse(it.JSON))); it.Binary != nil {
			w.note("The input had files, which are left out.")
		}
	}
	return item.NewObject(1).Set("items", items)
}

func (w *writer) addResume(name string, plan *engine.Plan, run ran) {
	if run.ExecutionIndex == 0 {
		return
	}
	request := w.request(plan, run.node, run.NodeRun)
	if request == nil {
		return
	}
	resume := item.NewObject(request.Len()+2).SetText("node", name)
	if run.ExecutionTime > 0 {
		resume.SetText("after", policy.FormatDuration(time.Duration(run.ExecutionTime)*time.Millisecond))
	}
	for key, value := range request.All() {
		resume.Set(key, value)
	}
	w.resumes = append(w.resumes, resume)
}

// request returns the call that a node took, or nil.
func (w *writer) request(plan *engine.Plan, to *engine.Node, run *client.NodeRun) *item.Object {
	webhook := to.Program.Webhook
	if webhook == nil || to.Program.Delegated || run.Data == nil {
		return nil
	}
	output := slices.IndexFunc(run.Data.Main, func(items []client.Item) bool { return len(items) > 0 })
	if output < 0 {
		return nil
	}
	taken := run.Data.Main[output][0]
	call := item.AsObject(parse(taken.JSON))
	// A Wait whose time ran out passes its input on, which may be the item of another call.
	if isWait := run.ExecutionIndex > 0; !call.Has("webhookUrl") || isWait && !strings.Contains(call.Text("webhookUrl"), runner.ResumePath) {
		return nil
	}
	request := item.NewObject(6).SetText("method", webhook.Methods[min(output, len(webhook.Methods)-1)])
	if params := item.AsObject(w.withoutSecrets("", call.Get("params"))); params.Len() > 0 {
		segments := strings.Split(webhook.Path, "/")
		for i, segment := range segments {
			if name, isParameter := strings.CutPrefix(segment, ":"); isParameter {
				segments[i] = params.Text(name)
			}
		}
		request.SetText("path", strings.Join(segments, "/"))
	}
	setUnlessEmpty(request, "query", item.AsObject(w.withoutSecrets("", call.Get("query"))))
	setUnlessEmpty(request, "claims", item.AsObject(w.withoutSecrets("", call.Get("jwtPayload"))))
	headers := item.AsObject(call.Get("headers"))
	setUnlessEmpty(request, "headers", w.headers(headers))
	setUnlessEmpty(request, "signature", w.signature(plan, headers))
	if !w.setBody(request, wire.MediaType(headers.Text("content-type")), call.Get("body"), firstFile(taken)) {
		w.note("The body that %q took cannot be rebuilt from its item.", to.Name)
		return nil
	}
	return request
}

// headers leaves out those of the connection, and those that prove who sent the message, which a test makes anew.
func (w *writer) headers(all *item.Object) *item.Object {
	ofConnection := []string{"host", "connection", "keep-alive", "content-length", "content-encoding", "transfer-encoding", "accept-encoding", "date"}
	kept := item.NewObject(all.Len())
	for name, value := range all.All() {
		masked := journal.ReplacePlaceholders(item.Text(value), "") != item.Text(value)
		switch {
		case suggestsSecret(name):
			w.secrets[item.Text(value)] = true
		case !slices.Contains(ofConnection, name) && !masked:
			kept.Set(name, w.withoutSecrets(name, value))
		}
	}
	return kept
}

// signature signs the call as the workflow's first HMAC would, if it came with a signature.
func (w *writer) signature(plan *engine.Plan, headers *item.Object) *item.Object {
	at := slices.IndexFunc(headers.Keys(), func(name string) bool { return strings.Contains(name, "signature") || strings.Contains(name, "hmac") })
	if at < 0 {
		return nil
	}
	header, algorithm := headers.Keys()[at], "sha256"
	signature := item.NewObject(5).SetText("header", header).SetText("secret", casefile.MadeUpSecret)
	signer := slices.IndexFunc(plan.Nodes, func(n *workflow.Node) bool {
		return nodetype.Name(n) == "crypto" && n.Parameters.Text("action") == "hmac"
	})
	if signer >= 0 {
		config := plan.Compiled(plan.Nodes[signer].Name).Config
		algorithm = strings.ToLower(cmp.Or(config.Literal("type"), algorithm))
		signature.SetText("algorithm", algorithm).SetText("encoding", cmp.Or(config.Literal("encoding"), "hex"))
	}
	if prefix := algorithm + "="; strings.Contains(item.JSON(plan.Source.Get("nodes")), prefix) {
		signature.SetText("prefix", prefix)
	}
	w.note("The header %s is signed anew, in the way that the workflow seems to check. See that this is right.", header)
	return signature
}

// file is an item's first file.
type file struct {
	data     []byte
	mimeType string
}

func firstFile(it client.Item) *file {
	for _, described := range item.AsObject(parse(it.Binary)).All() {
		data, _ := base64.StdEncoding.DecodeString(item.Text(item.At(described, "data"))) // the server encoded it
		return &file{data, item.Text(item.At(described, "mimeType"))}
	}
	return nil
}

// setBody reports whether the body is known. History does not mask a file, so the raw bytes go in only if what was read from them holds no secret.
func (w *writer) setBody(request *item.Object, mediaType string, body item.Value, raw *file) bool {
	clean := w.withoutSecrets("", body)
	text, isText := clean.(item.String)
	// An operator who resumes a Wait gives a body and no headers.
	byOperator := mediaType == "" && body != nil && item.JSON(body) != "{}"
	switch {
	case mediaType == "multipart/form-data":
		return false
	case raw != nil && item.Equal(clean, body):
		request.Set("raw", w.rawWithoutSecrets(raw.data))
	case mediaType == "application/x-www-form-urlencoded":
		request.SetText("raw", wire.EncodeQuery(item.AsObject(clean), wire.Indices))
	case mediaType == "text/plain" && isText:
		request.Set("raw", text)
	case strings.HasSuffix(mediaType, "json"), byOperator:
		request.Set("body", clean)
	case strings.HasSuffix(mediaType, "xml"):
		return false
	}
	return true
}

// rawWithoutSecrets keeps every byte, unless they hold a secret.
func (w *writer) rawWithoutSecrets(data []byte) item.String {
	return item.String(w.textWithoutSecrets("body", string(data)))
}
