// Package migration tests the commands that work with n8n against a stand-in for n8n's API.
package migration
