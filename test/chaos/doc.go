// Package chaos breaks real processes and audits Belay's guarantees, from what
// a stand-in API saw and from what Belay's own API says.
//
// The tests that take long or need many servers have the build tag "chaos".
// `make chaos` runs all of them, and `make test` those without the tag.
package chaos
