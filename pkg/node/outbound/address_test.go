package outbound

import (
	"net/netip"
	"net/url"
	"testing"
	"time"
)

func TestCheckAddress(t *testing.T) {
	stores := []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:6379"), netip.MustParseAddrPort("10.1.2.3:4222")}
	for address, allowed := range map[string]bool{
		"169.254.169.254:80":          false,
		"[::ffff:169.254.169.254]:80": false,
		"[64:ff9b::a9fe:a9fe]:80":     false,
		"[fe80::1%eth0]:80":           false,
		"[fd00:ec2::254]:80":          false,
		"100.100.100.200:80":          false,
		"127.0.0.1:6379":              false,
		"127.0.0.2:6379":              false,
		"0.0.0.0:6379":                false,
		"[::1]:6379":                  false,
		"10.1.2.3:4222":               false,
		"10.1.2.3:80":                 true,
		"127.0.0.1:8080":              true,
		"203.0.113.7:6379":            true,
	} {
		if err := checkAddress(netip.MustParseAddrPort(address), stores); (err == nil) != allowed {
			t.Errorf("%s gave %v", address, err)
		}
	}
	for host, allowed := range map[string]bool{
		"169.254.169.254": false, "metadata.google.internal.": false, "localhost:6379": false, "ｌｏｃａｌｈｏｓｔ:6379": false, "shop.example": true,
	} {
		if err := checkProxied(&url.URL{Scheme: "http", Host: host}, stores); (err == nil) != allowed {
			t.Errorf("%s behind a proxy gave %v", host, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"2": 2 * time.Second, "Sun, 01 Mar 2026 12:01:00 GMT": time.Minute, "Sun, 01 Mar 2026 11:00:00 GMT": 0,
		"1e99": 365 * 24 * time.Hour, "-1": 0, "NaN": 0, "soon": 0,
	} {
		if got := RetryAfter(header, now); got != want {
			t.Errorf("%q gave %v; want %v", header, got, want)
		}
	}
}
