// Package console serves the pages that operators use. It reads the stores itself,
// and makes every change through the API, so that roles and the audit log apply alike.
package console

import (
	"embed"
	"html/template"
	"net/http"

	"github.com/belay-engine/belay/pkg/operator"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/scheduler"
)

//go:embed pages static
var files embed.FS

const (
	home = "/console/"
	// executionsRoot starts the `execution.url` that error workflows are given.
	executionsRoot = "/workflow/"
)

// Config is the console's parts.
type Config struct {
	*scheduler.Scheduler
	Operator *operator.Operator
	Keys     *access.Keys
	API      http.Handler
	// TraceURL has {traceId} in place of a trace's id, or is empty.
	TraceURL string
}

type console struct {
	Config
	templates *template.Template
}

// Mount adds the console's paths to a mux.
func Mount(outer *http.ServeMux, config Config) {
	c := &console{config, template.Must(template.New("").Funcs(functions()).ParseFS(files, "pages/*.html"))}
	mux := http.NewServeMux()
	for path, build := range map[string]builder{
		home + "{$}":             c.overview,
		home + "executions":      c.executions,
		home + "executions/{id}": c.execution,
		executionsRoot + "{workflow}/executions/{id}": c.execution,
		home + "dead-letters":                         c.letters,
		home + "dead-letters/{id}":                    c.letter,
		home + "approvals":                            c.approvals,
		home + "workflows":                            c.workflows,
		home + "workflows/{id}":                       c.workflow,
		home + "limits":                               c.limits,
		home + "access":                               c.access,
		"/":                                           missing,
	} {
		mux.HandleFunc("GET "+path, c.show(build))
	}
	mux.Handle("GET "+home+"static/{file}", http.StripPrefix(home, http.FileServerFS(files)))
	mux.HandleFunc("POST "+home+"sign-in", c.signIn)
	mux.HandleFunc("POST "+home+"sign-out", c.signOut)
	mux.HandleFunc("POST "+apiRoot, c.forward)
	mux.HandleFunc("DELETE "+apiRoot, c.forward)

	handler := confined(http.NewCrossOriginProtection().Handler(mux))
	outer.Handle(home, handler)
	outer.Handle(executionsRoot, handler)
	outer.Handle("GET /{$}", http.RedirectHandler(home, http.StatusFound))
}

// confined lets a page load only the console's own files, and keeps other pages from framing or scripting it.
func confined(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
			"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
