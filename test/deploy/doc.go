// Package deploy runs the manifests of deploy/k8s as processes, and tests backup and restore.
package deploy
