package main

import (
	"strings"
	"testing"
)

func TestEveryTargetHasItsNotices(t *testing.T) {
	var notices strings.Builder
	if err := write(&notices, "../../..", []string{"linux/amd64", "darwin/arm64", "windows/amd64"}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Fabrice Bellard", "github.com/nats-io/nats-server/v2 v", "UNICODE LICENSE V3", "\nGo: LICENSE\n", "mousetrap"} {
		if !strings.Contains(notices.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
	if strings.Contains(notices.String(), "chromedp") {
		t.Error("the notices name a module that only tests use")
	}
}

func TestAModuleWithNoLicenceStopsTheRelease(t *testing.T) {
	root := t.TempDir()
	bare := component{name: "example.com/bare", root: root, folders: []string{root}}
	if _, err := bare.legalFiles(); err == nil || !strings.Contains(err.Error(), bare.name) {
		t.Errorf("got %v", err)
	}
}
