package runner

import (
	"net/http"

	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/pb"
)

// SealResponse encodes an answer, which may repeat the caller's secrets.
func (e *Environment) SealResponse(response node.Response) []byte {
	encoded := &pb.Response{Status: int32(response.Status), Body: response.Body}
	for name, values := range response.Header {
		for _, value := range values {
			encoded.Headers = append(encoded.Headers, []byte(name), []byte(value))
		}
	}
	return e.Keyring.SealMessage(encoded)
}

// OpenResponse reverses SealResponse.
func (e *Environment) OpenResponse(sealed []byte) (node.Response, error) {
	var encoded pb.Response
	err := e.Keyring.OpenMessage(sealed, &encoded)
	response := node.Response{Status: int(encoded.Status), Header: http.Header{}, Body: encoded.Body}
	for pair := encoded.Headers; len(pair) >= 2; pair = pair[2:] {
		response.Header.Add(string(pair[0]), string(pair[1]))
	}
	return response, err
}
