package n8n

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

const (
	// detectWithin is how long a server may take to show that it is n8n.
	detectWithin = 2 * time.Second
	// longestSettings bounds what is read of an unknown server's answer.
	longestSettings = 1 << 20
)

// AnswersAt reports whether an n8n listens at a URL. It sends no key: n8n gives its sign-in page's settings to anyone.
func AnswersAt(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, detectWithin)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, baseOf(address)+"/rest/settings", nil)
	if err != nil {
		return false
	}
	direct := http.Transport{DisableKeepAlives: true}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var settings struct {
		Data struct{ UserManagement *struct{} }
	}
	err = json.NewDecoder(io.LimitReader(response.Body, longestSettings)).Decode(&settings)
	return err == nil && settings.Data.UserManagement != nil
}
