package console

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/belay-engine/belay/pkg/client"
)

func (c *console) pauses(r *http.Request) ([]client.Pause, error) {
	list, err := ask[client.Page[client.Pause]](c, r, "/pauses")
	return list.Data, err
}

type limits struct {
	Pauses []client.Pause
	Rules  []client.Rule
}

func (c *console) readLimits(r *http.Request) (limits, error) {
	pauses, pausesErr := c.pauses(r)
	policies, policiesErr := ask[client.Policies](c, r, "/policies")
	return limits{pauses, policies.Rules}, cmp.Or(pausesErr, policiesErr)
}

func (c *console) limits(r *http.Request) (page, error) {
	view, err := c.readLimits(r)
	return page{template: "limits", Section: "limits", Title: "Limits and pauses", Live: true, Data: view}, err
}

type accessView struct {
	Keys  []client.Key
	Audit client.Page[client.AuditEntry]
}

func (c *console) access(r *http.Request) (page, error) {
	keys, keysErr := ask[client.Page[client.Key]](c, r, "/keys?limit=1000")
	audit, auditErr := ask[client.Page[client.AuditEntry]](c, r, "/audit?limit=50&cursor="+url.QueryEscape(r.URL.Query().Get("cursor")))
	return page{template: "access", Section: "access", Title: "Access", Data: accessView{keys.Data, audit}}, cmp.Or(keysErr, auditErr)
}
