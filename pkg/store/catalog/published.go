package catalog

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/engine"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// Published is the triggers of all published workflows at one moment.
type Published struct {
	Schedules []Schedule
	// routes maps a path's first segment, which is never a parameter, to the routes under it.
	routes map[string][]Route
}

// Schedule is a published trigger that fires by the clock.
type Schedule struct {
	Plan  *engine.Plan
	Node  *engine.Node
	Since time.Time
}

// Route is a published webhook.
type Route struct {
	Plan *engine.Plan
	Node *engine.Node
	// Path follows /webhook/.
	Path     string
	segments []string
}

// Routes returns the webhooks of a workflow version. As in n8n, a path with
// parameters is served under the node's webhook id.
func Routes(plan *engine.Plan) []Route {
	var routes []Route
	for _, n := range plan.Triggers(node.OnWebhook) {
		path := cmp.Or(n.Program.Webhook.Path, n.WebhookID)
		if strings.Contains("/"+path, "/:") {
			path = n.WebhookID + "/" + path
		}
		routes = append(routes, Route{Plan: plan, Node: n, Path: path, segments: strings.Split(path, "/")})
	}
	return routes
}

// Published returns the present triggers. It is the same value until a workflow changes.
func (c *Catalog) Published(ctx context.Context) (*Published, error) {
	c.mu.RLock()
	published, generation := c.published, c.generation
	c.mu.RUnlock()
	if published != nil {
		return published, nil
	}
	published = &Published{routes: map[string][]Route{}}
	for _, w := range c.Workflows() {
		if w.Published == "" {
			continue
		}
		plan, err := c.Plan(ctx, w.Published)
		if _, broken := errors.AsType[engine.Problems](err); broken {
			slog.Error("this release cannot run a published workflow", "workflow", w.Id, "error", err)
			continue
		}
		if err != nil {
			return nil, err
		}
		published.addRoutes(plan)
		for _, n := range plan.Triggers(node.OnSchedule) {
			published.Schedules = append(published.Schedules, Schedule{plan, n, time.Unix(0, w.PublishedAt)})
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.generation == generation {
		c.published = published
	}
	return published, nil
}

// WebhooksOf returns what would be published of one workflow's webhooks.
func WebhooksOf(plan *engine.Plan) *Published {
	published := &Published{routes: map[string][]Route{}}
	published.addRoutes(plan)
	return published
}

func (p *Published) addRoutes(plan *engine.Plan) {
	for _, route := range Routes(plan) {
		p.routes[route.segments[0]] = append(p.routes[route.segments[0]], route)
	}
}

// without returns a copy of the routes that lacks those of some workflows.
func (p *Published) without(dropped func(workflowID string) bool) *Published {
	rest := &Published{routes: map[string][]Route{}}
	for segment, routes := range p.routes {
		rest.routes[segment] = slices.DeleteFunc(slices.Clone(routes), func(route Route) bool { return dropped(route.Plan.ID) })
	}
	return rest
}

// Find returns the webhook for a method and a path's segments, with the path's
// parameters. If there is none, it returns the methods that the path does take.
func (p *Published) Find(request *http.Request, segments []string) (found *Route, params *item.Object, methods []string) {
	method := request.Method
	if method == http.MethodOptions {
		method = request.Header.Get("Access-Control-Request-Method")
	}
	routes := p.routes[segments[0]]
	for i := range routes {
		route := &routes[i]
		if !slices.EqualFunc(route.segments, segments, func(pattern, segment string) bool { return pattern == segment || isParameter(pattern) }) {
			continue
		}
		takes := route.Node.Program.Webhook.Methods
		if methods = append(methods, takes...); slices.Contains(takes, method) || request.Method == http.MethodOptions && found == nil {
			found = route
		}
	}
	if found == nil {
		return nil, nil, methods
	}
	params = item.NewObject(0)
	for i, pattern := range found.segments {
		if isParameter(pattern) {
			params.SetText(pattern[1:], segments[i])
		}
	}
	return found, params, nil
}

func isParameter(segment string) bool { return strings.HasPrefix(segment, ":") }

// checkRoutes refuses a version whose webhook is taken, by another workflow or by itself.
func (p *Published) checkRoutes(plan *engine.Plan) error {
	own := Routes(plan)
	for i, route := range own {
		for _, other := range slices.Concat(own[:i], p.routes[route.segments[0]]) {
			replaced := other.Plan.ID == plan.ID && !slices.ContainsFunc(own[:i], func(r Route) bool { return r.Node == other.Node })
			if replaced || other.Path != route.Path {
				continue
			}
			for _, method := range route.Node.Program.Webhook.Methods {
				if slices.Contains(other.Node.Program.Webhook.Methods, method) {
					return refuse(ErrConflict, "node %q: %s /webhook/%s is taken by node %q of workflow %q",
						route.Node.Name, method, route.Path, other.Node.Name, other.Plan.Name)
				}
			}
		}
	}
	return nil
}
