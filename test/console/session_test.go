package console_test

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/server"
)

// visitor is a signed-in browser, as the server sees it.
type visitor struct {
	testbed.Client
	cookie, token string
}

func submitKey(c testbed.Client, key, next string, headers ...string) testbed.Reply {
	form := url.Values{"key": {key}, "next": {next}}.Encode()
	return c.Send(http.MethodPost, "/console/sign-in", form, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func visit(c testbed.Client, key string) visitor {
	v := visitor{Client: c}
	v.cookie, _, _ = strings.Cut(submitKey(c, key, "").Header.Get("Set-Cookie"), ";")
	v.token = regexp.MustCompile(`name="token" content="([^"]+)"`).FindStringSubmatch(v.page("/console/workflows"))[1]
	return v
}

func (v visitor) get(path string) testbed.Reply {
	return v.Send(http.MethodGet, path, "", "Cookie", v.cookie)
}

// page returns a page, which must hold the texts.
func (v visitor) page(path string, texts ...string) string {
	v.T.Helper()
	reply := v.get(path)
	expect(v.T, path, reply.Status, http.StatusOK)
	for _, text := range texts {
		if !strings.Contains(reply.Text, text) {
			v.T.Fatalf("%s lacks %q: %.6000s", path, text, reply.Text)
		}
	}
	return reply.Text
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestSigningInGivesACookieThatWebhooksNeverSee(t *testing.T) {
	t.Parallel()
	c := testbed.Serve(t).Client
	expect(t, "a wrong key", submitKey(c, "wrong", "").Status, http.StatusUnauthorized)
	expect(t, "from another site", submitKey(c, testbed.Key, "", "Sec-Fetch-Site", "cross-site").Status, http.StatusForbidden)
	for next, want := range map[string]string{
		"/workflow/a/executions/1?node=B": "/workflow/a/executions/1?node=B",
		"https://example.com/":            "/console/", "//example.com/": "/console/", `/console/../\example.com`: "/console/",
	} {
		expect(t, "after "+next, submitKey(c, testbed.Key, next).Header.Get("Location"), want)
	}
	var paths []string
	for _, line := range submitKey(c, testbed.Key, "", "X-Forwarded-Proto", "https").Header.Values("Set-Cookie") {
		cookie, err := http.ParseSetCookie(line)
		expect(t, line, err == nil && cookie.HttpOnly && cookie.Secure && cookie.SameSite == http.SameSiteLaxMode && !strings.Contains(line, testbed.Key), true)
		paths = append(paths, cookie.Path)
	}
	expect(t, "the cookie's paths", strings.Join(paths, " "), "/console/ /workflow/")
}

func TestAChangeNeedsTheSessionItsTokenAndTheRole(t *testing.T) {
	t.Parallel()
	served := testbed.Serve(t)
	operator, reader := visit(served.Client, newKey(served, "operator", "operate")), visit(served.Client, newKey(served, "reader", "read"))
	discard := func(cookie, token, site string) int {
		return served.Send(http.MethodPost, "/console/api/dead-letters/discard", `{"all":true}`, "Cookie", cookie, "X-Belay-Token", token, "Sec-Fetch-Site", site).Status
	}
	expect(t, "with all three", discard(operator.cookie, operator.token, "same-origin"), http.StatusOK)
	expect(t, "with no session", discard("", operator.token, "same-origin"), http.StatusUnauthorized)
	expect(t, "with an altered session", discard(strings.Replace(operator.cookie, "=", "=9", 1), operator.token, "same-origin"), http.StatusUnauthorized)
	expect(t, "with no token", discard(operator.cookie, "", "same-origin"), http.StatusForbidden)
	expect(t, "with another's token", discard(operator.cookie, reader.token, "same-origin"), http.StatusForbidden)
	expect(t, "from a neighbouring site", discard(operator.cookie, operator.token, "same-site"), http.StatusForbidden)
	expect(t, "as a reader", discard(reader.cookie, reader.token, "same-origin"), http.StatusForbidden)
	expect(t, "the keys page", operator.get("/console/access").Status, http.StatusForbidden)
	expect(t, "the API with only a cookie", operator.get("/api/v1/workflows").Status, http.StatusUnauthorized)
	visit(served.Client, testbed.Key).page("/console/access", "POST /dead-letters/discard", "reader")

	served.API(http.MethodDelete, "keys/operator", "")
	newKey(served, "operator", "operate")
	expect(t, "after the revocation", discard(operator.cookie, operator.token, "same-origin"), http.StatusUnauthorized)

	keys, session := access.NewKeys(served.Server.Catalog, testbed.Key), access.Session(strings.TrimPrefix(reader.cookie, "belay_session="))
	_, now := keys.Resume(t.Context(), session, time.Now())
	_, later := keys.Resume(t.Context(), session, time.Now().Add(access.SessionLasts))
	expect(t, "a session runs out", now == nil && errors.Is(later, access.ErrUnknown), true)
}

func TestTheAdminPortTakesAllButWebhooks(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect(t, "listening", err, nil)
	public := testbed.Serve(t, func(o *server.Options) { o.AdminListener = listener }).Client
	admin := testbed.Client{T: t, URL: "http://" + listener.Addr().String()}
	for path, want := range map[string][2]int{
		"/healthz/readiness": {200, 200}, "/metrics": {404, 200}, "/api/v1/workflows": {404, 401}, "/console/": {404, 401}, "/workflow/a/executions/1": {404, 401},
	} {
		expect(t, path, [2]int{public.Send(http.MethodGet, path, "").Status, admin.Send(http.MethodGet, path, "").Status}, want)
	}
	handler := admin.Deploy(sketch.Series(sketch.ErrorTrigger()).JSON())
	admin.Deploy(sketch.Series(sketch.Webhook("fail", "lastNode"), sketch.Fail("Refuse", "out of stock")).HandledBy(handler).JSON())
	expect(t, "a webhook on the admin port", admin.Send(http.MethodPost, "/webhook/fail", "{}").Status, http.StatusNotFound)
	public.Send(http.MethodPost, "/webhook/fail", "{}")

	alert := admin.Ended(handler, 1)[0]
	link := regexp.MustCompile(`http://[^"]+/executions/\d+`).FindString(item.JSON(alert.Get("data")))
	expect(t, link+" is on the admin port", strings.HasPrefix(link, admin.URL+"/workflow/"), true)
	visit(admin, testbed.Key).page(link, "out of stock", `href="/console/executions/`+alert.Text("id"))
}
