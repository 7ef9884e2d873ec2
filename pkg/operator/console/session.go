package console

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/operator/access"
)

const (
	cookieName  = "belay_session"
	tokenHeader = "X-Belay-Token"
	formBytes   = 16 << 10
)

func sessionOf(r *http.Request) access.Session {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return ""
	}
	return access.Session(cookie.Value)
}

// setSession gives the cookie only the console's paths. A workflow can read
// the headers of its webhook's callers, and browsers do not tell ports apart.
func (c *console) setSession(w http.ResponseWriter, r *http.Request, session access.Session, seconds int) {
	secure := r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(r.Header.Get("Origin"), "https:")
	for _, path := range []string{home, executionsRoot} {
		// With Strict, the link in an alert would not open.
		http.SetCookie(w, &http.Cookie{
			Name: cookieName, Value: string(session), Path: path, MaxAge: seconds, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
		})
	}
}

type signInForm struct{ Next, Problem string }

func (c *console) askForKey(w http.ResponseWriter, form signInForm) {
	c.render(w, http.StatusUnauthorized, "sign-in", form)
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, formBytes)
	next := r.PostFormValue("next")
	if ours := strings.HasPrefix(next, home) || strings.HasPrefix(next, executionsRoot); !ours || strings.Contains(next, `\`) {
		next = home
	}
	caller, err := c.Keys.Identify(r.Context(), strings.TrimSpace(r.PostFormValue("key")))
	if errors.Is(err, access.ErrUnknown) {
		c.askForKey(w, signInForm{next, "That key is unknown, or was revoked."})
		return
	} else if err != nil {
		c.askForKey(w, signInForm{next, err.Error()})
		return
	}
	c.setSession(w, r, c.Keys.SignIn(caller, time.Now()), int(access.SessionLasts.Seconds()))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

// signOut asks for no token, as a tab from an earlier session has another. Only the console's own origin can post here.
func (c *console) signOut(w http.ResponseWriter, r *http.Request) {
	c.setSession(w, r, "", -1)
	http.Redirect(w, r, home, http.StatusSeeOther)
}
