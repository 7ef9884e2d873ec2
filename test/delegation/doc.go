// Package delegation holds delegated nodes against a real n8n. `make test-n8n`
// runs it; the logic alone is tested in pkg/n8n/delegate.
package delegation
