package api

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.yaml
var description []byte

func describe(w http.ResponseWriter, _ *http.Request) error {
	begin(w, http.StatusOK, "application/yaml")
	_, _ = w.Write(description) // the caller has left
	return nil
}
