package access

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"strconv"
	"strings"
	"time"
)

// SessionLasts is how long a sign-in holds.
const SessionLasts = 12 * time.Hour

// Session is a browser's proof of having shown a key: its end, a nonce and a signature, with dots between.
// The signature covers the key's hash, so any scheduler can check it, and it ends when the key is revoked.
type Session string

// SignIn starts a session.
func (k *Keys) SignIn(caller Caller, now time.Time) Session {
	return k.session(caller, strconv.FormatInt(now.Add(SessionLasts).Unix(), 10), rand.Text())
}

func (k *Keys) session(caller Caller, end, nonce string) Session {
	claim := end + "." + nonce
	return Session(claim + "." + k.catalog.Keyring().Sign("session "+claim+" "+string(caller.hash)))
}

// Resume returns a session's holder, or fails with ErrUnknown. On success the catalog is up to date.
func (k *Keys) Resume(ctx context.Context, session Session, now time.Time) (Caller, error) {
	end, rest, _ := strings.Cut(string(session), ".")
	nonce, _, _ := strings.Cut(rest, ".")
	if seconds, err := strconv.ParseInt(end, 10, 64); err != nil || now.Unix() >= seconds {
		return Caller{}, ErrUnknown
	}
	return k.find(ctx, func(caller Caller) bool { return same(string(session), string(k.session(caller, end, nonce))) })
}

// Token is what a session's pages send with each change, and other sites cannot know.
func (k *Keys) Token(session Session) string {
	return k.catalog.Keyring().Sign("token " + string(session))
}

// HasToken reports whether a token is the session's.
func (k *Keys) HasToken(session Session, token string) bool { return same(token, k.Token(session)) }

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
