package api_test

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/pkg/item"
)

func newValidator(t *testing.T, url string) http.RoundTripper { return http.DefaultTransport }
func (b *bed) checked(method, path, body string, status int) *item.Object {
	r := b.Ask(method, path, body)
	equal(b.t, path, r.Status, status)
	return item.AsObject(r.JSON())
}
