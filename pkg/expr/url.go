package expr

import (
	"github.com/nlnwa/whatwg-url/url"

	"github.com/belay-engine/belay/pkg/model/item"
)

func urlLibrary() *library {
	return &library{
		name:    "url",
		only:    scripts,
		globals: []string{"URL", "URLSearchParams"},
		host:    map[string]hostFunc{"parse": parseURL, "change": changeURL},
	}
}

// parseURL takes an address and perhaps a base, and gives undefined if they are not valid.
func parseURL(_ *Scope, args arguments) (item.Value, error) {
	parsed, err := url.Parse(args.text(0))
	if args.value(1) != nil {
		parsed, err = url.ParseRef(args.text(1), args.text(0))
	}
	if err != nil {
		return nil, nil //nolint:nilerr // the library throws its own TypeError
	}
	return urlParts(parsed), nil
}

// changeURL takes an address, the name of one of its parts, and that part's new text.
func changeURL(_ *Scope, args arguments) (item.Value, error) {
	u, err := url.Parse(args.text(0))
	if err != nil {
		return nil, err
	}
	setters := map[string]func(string){
		"protocol": u.SetProtocol, "username": u.SetUsername, "password": u.SetPassword,
		"host": u.SetHost, "hostname": u.SetHostname, "port": u.SetPort,
		"pathname": u.SetPathname, "search": u.SetSearch, "hash": u.SetHash,
	}
	setters[args.text(1)](args.text(2))
	return urlParts(u), nil
}

func urlParts(u *url.Url) item.Value {
	origin := "null"
	if u.IsSpecialScheme() && u.Scheme() != "file" {
		origin = u.Protocol() + "//" + u.Host()
	}
	return item.NewObject(11).SetText("href", u.Href(false)).SetText("origin", origin).
		SetText("protocol", u.Protocol()).SetText("username", u.Username()).SetText("password", u.Password()).
		SetText("host", u.Host()).SetText("hostname", u.Hostname()).SetText("port", u.Port()).
		SetText("pathname", u.Pathname()).SetText("search", u.Search()).SetText("hash", u.Hash())
}
