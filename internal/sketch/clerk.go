package sketch

import "github.com/belay-engine/belay/internal/standin"

// ClerkKey is the secret of ClerkCredential, which is a request's body for the credential that Scripted names.
const (
	ClerkKey        = "sk-the-clerks-secret"
	ClerkCredential = `{"name":"Clerk","type":"openAiApi","data":{"apiKey":"` + ClerkKey + `"}}`
)

// RefundScript has a model call the tool Refund, and then answer with what it was told.
const RefundScript = `[{"call":[["Refund",{"amount":40}]]},{"report":["tool"]}]`

// Clerk is an agent of that name. Options are those of the node.
func Clerk(options string) Node {
	return AI("Clerk", "agent", 3.1, `{"promptType":"define","text":"=Serve {{ $json.n }}","options":`+options+`}`)
}

// Scripted is a chat model that follows a script at a stand-in API, and tries each turn once.
func Scripted(name, api, script string) Node {
	return AI(name, "lmChatOpenAi", 1, `{"model":"small","options":{"maxRetries":0,"baseURL":`+quote(api+standin.ModelPath(script))+`}}`).
		With(`{"credentials":{"openAiApi":{"name":"Clerk"}}}`)
}

// Refund is a tool of that name, which posts its argument `amount` to an address.
func Refund(url string) Node {
	return New("Refund", "httpRequestTool", 4.2, `{"method":"POST","url":`+quote("="+url+"?amount={{ $fromAI('amount') }}")+`}`)
}

// Serving gives the node Clerk a scripted model, named Model, and the tool Refund, both at a stand-in API.
func (w *Workflow) Serving(api, script string) *Workflow {
	return w.Attach(Scripted("Model", api, script), "ai_languageModel", "Clerk").Attach(Refund(api+"/refund"), "ai_tool", "Clerk")
}

// Delegating gives the node Clerk an agent named Deputy as its tool, which has the tool Refund.
func (w *Workflow) Delegating(api string) *Workflow {
	return w.Attach(Scripted("Model", api, `[{"call":[["Deputy",{"task":"refund"}]]},{"report":["tool"]}]`), "ai_languageModel", "Clerk").
		Attach(AI("Deputy", "agentTool", 3, `{"text":"={{ $fromAI('task') }}"}`), "ai_tool", "Clerk").
		Attach(Scripted("Second", api, RefundScript), "ai_languageModel", "Deputy").Attach(Refund(api+"/refund"), "ai_tool", "Deputy")
}
