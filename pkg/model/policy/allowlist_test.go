package policy_test

import (
	"testing"

	"github.com/belay-engine/belay/pkg/model/policy"
)

func TestAllowList(t *testing.T) {
	list, err := policy.ParseAllowList("API.example.com, *.shop.example,db:5432 10.0.0.0/8, 192.0.2.7, [2001:db8::1]:443")
	if err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]bool{
		"api.example.com:443": true, "Api.Example.com.:80": true, "eu.shop.example:443": true, "db:5432": true,
		"10.1.2.3:25": true, "[::ffff:10.1.2.3]:25": true, "192.0.2.7:1": true, "[2001:db8::1]:443": true,
		"example.com:443": false, "api.example.com.other.example:443": false, "shop.example:443": false, "notshop.example:443": false,
		"db:5433": false, "192.0.2.8:1": false, "[2001:db8::1]:80": false, "[2001:db8::2%.shop.example]:80": false,
	} {
		if list.Names(host) != want {
			t.Errorf("%s: want allowed to be %v", host, want)
		}
	}
	if empty, _ := policy.ParseAllowList(","); empty.Names("api.example.com:443") {
		t.Error("a list with nothing on it allows a host")
	}
	for _, entry := range []string{"https://api.example.com", "*", "*example.com", "10.*", "*.1", "10.0.0.0/33", "db:"} {
		if _, err := policy.ParseAllowList(entry); err == nil {
			t.Errorf("%q was taken", entry)
		}
	}
}
