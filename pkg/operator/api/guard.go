package api

import (
	"errors"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// route is an endpoint and the role that it needs. One that states no role is closed to all.
type route struct {
	needs  access.Role
	handle endpoint
}

// guard is the only way to an endpoint. Identifying the caller also brings in what other schedulers have answered for.
func (a *api) guard(w http.ResponseWriter, r *http.Request, to route) (err error) {
	via := "console"
	caller, signedIn := access.CallerOf(r.Context())
	if !signedIn {
		caller, err = a.keys.Identify(r.Context(), r.Header.Get(client.KeyHeader))
		if errors.Is(err, access.ErrUnknown) {
			return refusal(http.StatusUnauthorized, "the header %s must hold an API key that has not been revoked", client.KeyHeader)
		} else if err != nil {
			return err
		}
		via, r = "api", r.WithContext(access.WithCaller(r.Context(), caller))
	}
	permitted := func(w http.ResponseWriter, r *http.Request) error {
		if !caller.Role.Allows(to.needs) {
			return refusal(http.StatusForbidden, "this needs a key that may %s, and the key %q may only %s", to.needs, caller.Name, caller.Role)
		}
		if err := checkParameters(r); err != nil {
			return err
		}
		return to.handle(w, r.WithContext(catalog.WithAuthor(r.Context(), caller.Name)))
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return permitted(w, r)
	}
	return a.audited(w, r, caller.Name, via, permitted)
}
