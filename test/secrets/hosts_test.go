package secrets

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
	"github.com/belay-engine/belay/internal/testbed"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/policy"
	"github.com/belay-engine/belay/pkg/server"
)

func confined(t *testing.T, hosts string) testbed.Served {
	list, err := policy.ParseAllowList(hosts)
	if err != nil {
		t.Fatal(err)
	}
	return testbed.Serve(t, func(o *server.Options) { o.Limits.Hosts = list })
}

func TestNoWayOutReachesAHostOffTheList(t *testing.T) {
	t.Parallel()
	off := httptest.NewUnstartedServer(http.NotFoundHandler())
	off.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("a connection reached the host that is off the list") }
	off.Start()
	defer off.Close()
	on := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.IsAbs():
			t.Errorf("the proxy was asked for %s", r.URL)
		case r.URL.Path == "/redirect":
			http.Redirect(w, r, off.URL, http.StatusFound)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"next":%q}`, off.URL)
		}
	})
	belay := confined(t, strings.TrimPrefix(on, "http://"))
	mustHold(t, runOnce(belay, "allowed", "{}", sketch.Request("Call", "GET", on)).Text("status"), "success")

	address := fmt.Sprintf(`"host":"127.0.0.1","port":%d`, off.Listener.Addr().(*net.TCPAddr).Port)
	request := func(url, options string) sketch.Node {
		return sketch.New("Call", "httpRequest", 4.2, `{"url":"`+url+`","options":{`+options+`}}`)
	}
	for name, way := range map[string]struct {
		node       sketch.Node
		kind, data string
	}{
		"request":  {node: request(off.URL, "")},
		"redirect": {node: request(on+"/redirect", "")},
		"page":     {node: request(on, `"pagination":{"pagination":{"paginationMode":"responseContainsNextURL","nextURL":"={{ $response.body.next }}"}}`)},
		"proxy":    {node: request(on, `"proxy":"`+off.URL+`"`)},
		"proxied":  {node: request(off.URL, `"proxy":"`+on+`"`)},
		"script":   {node: sketch.Code("Call", "return [await this.helpers.httpRequest({ url: '"+off.URL+"' })];")},
		"token":    {authenticated(on, "oAuth2Api"), "oAuth2Api", `{"grantType":"clientCredentials","accessTokenUrl":"` + off.URL + `"}`},
		"telegram": {sketch.New("Call", "telegram", 1.2, `{"chatId":"1","text":"hi"}`), "telegramApi", `{"accessToken":"made-up","baseUrl":"` + off.URL + `"}`},
		"smtp":     {sketch.New("Call", "emailSend", 2.1, `{"fromEmail":"a@example.com","toEmail":"b@example.com"}`), "smtp", "{" + address + "}"},
		"postgres": {sketch.New("Call", "postgres", 2.5, `{"operation":"executeQuery","query":"select 1"}`), "postgres", "{" + address + "}"},
	} {
		if way.kind != "" {
			store(belay, way.kind, way.data)
			way.node = using(way.node, way.kind)
		}
		ended := runOnce(belay, name, "{}", way.node)
		if !strings.Contains(ended.Text("message"), "BELAY_ALLOW_HOSTS") || ended.Text("code") != "ERR_ADDRESS_FORBIDDEN" || ended.Get("inDoubt") != item.Number(0) {
			t.Errorf("%s ended with %s: %s", name, ended.Text("code"), ended.Text("message"))
		}
	}
}

func TestANameIsAllowedByTheNetworkThatItLeadsTo(t *testing.T) {
	t.Parallel()
	call := sketch.Request("Call", "GET", strings.Replace(testbed.NewUpstream(t).URL, "127.0.0.1", "localhost", 1))
	mustHold(t, runOnce(confined(t, "127.0.0.0/8"), "in", "{}", call).Text("status"), "success")
	mustHold(t, runOnce(confined(t, "192.0.2.0/24"), "in", "{}", call).Text("message"), "BELAY_ALLOW_HOSTS")
}
