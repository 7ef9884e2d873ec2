// Package migration tests belay migrate and belay verify against a stand-in for n8n's API.
package migration
