package client

import (
	"context"
	"io"
	"net/http"
)

// BackupType is the content type of a backup.
const BackupType = "application/octet-stream"

// Backup takes a backup, which the caller must read and close. One that fails
// on the way says so only in its last part, which `belay backup` checks.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodPost, "/backup", BackupType, nil)
}
