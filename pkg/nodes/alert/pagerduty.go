package alert

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/node/wire"
	"github.com/belay-engine/belay/pkg/nodes/markup"
)

type pagerDuty struct{ client *pacedClient }

func (p pagerDuty) spec() node.Spec {
	return node.Spec{
		Type: "n8n-nodes-base.pagerDuty", Name: "PagerDuty", Versions: []float64{1},
		Doc: "Creates an incident.\n\nUnlike n8n: without an incident key, the operation's idempotency key is sent as one, " +
			"so a repeated try finds the open incident and pages nobody again. A long title is shortened.",
		Parameters: []node.Parameter{
			choice("authentication", "The credential is `pagerDutyApi`.", "apiToken", "apiToken"),
			choice("resource", "What to act on.", "incident", "incident"),
			choice("operation", "What to do.", "create", "create"),
			{Path: "title", Doc: "What is wrong."},
			{Path: "serviceId", Doc: "The service that has the incident."},
			{Path: "email", Doc: "The address of the PagerDuty user who reports it."},
			{Path: "additionalFields.details", Doc: "The incident's body."},
			{Path: "additionalFields.escalationPolicyId", Doc: "A policy in place of the service's."},
			{Path: "additionalFields.priorityId", Doc: "The priority."},
			{Path: "additionalFields.urgency", Doc: "`high` or `low`."},
			{Path: "additionalFields.incidentKey", Doc: "The item fails while the service has an open incident with this key."},
			{Path: "conferenceBridgeUi.conferenceBridgeValues", Doc: "`conferenceNumber` and `conferenceUrl`."},
		},
		Compile: func(config *node.Config) (node.Program, error) {
			return node.Program{Each: p.create}, only(config, "incident", "create")
		},
	}
}

func (p pagerDuty) create(c *node.Context) error {
	data, err := c.Credential("pagerDutyApi")
	if err != nil {
		return err
	}
	incident := readIncident(c)
	ownKey := c.Text("additionalFields.incidentKey")
	key := cmp.Or(ownKey, c.World.IdempotencyKey())
	request := post(endpoint(c, data, "https://api.pagerduty.com", "/incidents"), "Token token="+data.Text("apiToken"),
		item.NewObject(1).Set("incident", incident.SetText("incident_key", key)))
	request.Header.Set("Accept", "application/vnd.pagerduty+json;version=2")
	request.Header.Set("From", wire.HeaderValue(required(c, "email", c.Text("email"))))
	request.Judge = func(response *outbound.Response, failure *fault.Error) *fault.Error {
		if ownKey == "" && isDuplicate(response.Loose()) { // only an earlier try can have used this key
			return nil
		}
		return judgePagerDuty(response, failure)
	}
	answer, err := send(c, p.client, request)
	created := answer.Get("incident")
	if isDuplicate(answer) {
		request.Method, request.Body, request.Judge = http.MethodGet, nil, judgePagerDuty
		request.URL = wire.WithQuery(request.URL, "incident_key="+url.QueryEscape(key))
		answer, err = send(c, p.client, request)
		// PagerDuty's list can lag behind; the incident is there all the same.
		created = append(item.AsArray(answer.Get("incidents")), incident)[0]
	}
	if err == nil {
		c.Emit(item.Item{JSON: created})
	}
	return err
}

func readIncident(c *node.Context) *item.Object {
	reference := func(kind, id string) *item.Object {
		return item.NewObject(2).SetText("id", id).SetText("type", kind+"_reference")
	}
	incident := item.NewObject(8).SetText("type", "incident").
		SetText("title", required(c, "title", markup.Text(c, "title", markup.Format{Limit: 1024}))).
		Set("service", reference("service", required(c, "serviceId", c.Text("serviceId"))))
	more := item.AsObject(c.Value("additionalFields"))
	if details := more.Text("details"); details != "" {
		incident.Set("body", item.NewObject(2).SetText("type", "incident_body").SetText("details", details))
	}
	if id := more.Text("priorityId"); id != "" {
		incident.Set("priority", reference("priority", id))
	}
	if id := more.Text("escalationPolicyId"); id != "" {
		incident.Set("escalation_policy", reference("escalation_policy", id))
	}
	if bridge := item.AsObject(c.Value("conferenceBridgeUi.conferenceBridgeValues")); bridge != nil {
		incident.Set("conference_bridge", item.NewObject(2).
			SetText("conference_number", bridge.Text("conferenceNumber")).SetText("conference_url", bridge.Text("conferenceUrl")))
	}
	return copyGiven(incident, more, "urgency")
}

// pagerDutyComplaint joins an error's message and its list of particulars.
func pagerDutyComplaint(answer item.Value) string {
	problem := item.AsObject(item.At(answer, "error"))
	return strings.Trim(problem.Text("message")+": "+problem.Text("errors"), ": ")
}

func isDuplicate(answer item.Value) bool {
	return strings.Contains(pagerDutyComplaint(answer), "key already exists")
}

func judgePagerDuty(response *outbound.Response, failure *fault.Error) *fault.Error {
	answer := item.AsObject(response.Loose())
	if failure == nil {
		if answer.Has("incident") || answer.Has("incidents") {
			return nil
		}
		return foreignAnswer("PagerDuty", response)
	}
	if response.Status == http.StatusTooManyRequests {
		awaitAtLeast(failure, item.String(response.Header.Get("Ratelimit-Reset")))
	}
	return reword(failure, "PagerDuty", pagerDutyComplaint(answer))
}
