package web_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/fault"
)

const anyCertificate = `"options":{"allowUnauthorizedCerts":true}`

// openSSL is a TLS server that shows what it reads and sends what it is told. Go's own cannot renegotiate.
type openSSL struct {
	url    string
	input  io.Writer
	output *bufio.Scanner
}

func startOpenSSL(t *testing.T, options ...string) *openSSL {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	pair := donor.TLS.Certificates[0]
	key, _ := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	file := filepath.Join(t.TempDir(), "server.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "openssl", append([]string{"s_server", "-accept", "127.0.0.1:0", "-cert", file}, options...)...)
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	command.Stderr = command.Stdout
	if err := command.Start(); err != nil {
		t.Fatalf("%v; `make test` installs OpenSSL", err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	server := &openSSL{input: input, output: bufio.NewScanner(output)}
	server.url = "https://" + server.await("ACCEPT ")
	return server
}

// await returns what follows a text in the next line that holds it.
func (s *openSSL) await(text string) string {
	for s.output.Scan() {
		if _, rest, found := strings.Cut(s.output.Text(), text); found {
			return rest
		}
	}
	return ""
}

func TestAServerMayRenegotiateBeforeItAnswers(t *testing.T) {
	server := startOpenSSL(t, "-tls1_2", "-state")
	go func() {
		server.await("POST /")
		for range 2 {
			fmt.Fprint(server.input, "r\n")
			server.await("write hello request")
			server.await("write finished")
		}
		fmt.Fprint(server.input, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 7\r\n\r\n{\"a\":1}")
	}()
	newBench(t).mustGive(`[{"a":1}]`, server.url, post, anyCertificate)
}

// rawServer answers the first bytes of each connection, and hangs up.
func rawServer(t *testing.T, answer string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Read(make([]byte, 1<<16))
			_, _ = io.WriteString(conn, answer)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAFailureSaysWhyTheServerCannotBeSpokenTo(t *testing.T) {
	secured := func(config *tls.Config) string {
		server := httptest.NewUnstartedServer(nil)
		server.TLS = config
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.URL
	}
	const ok = "HTTP/1.1 200 OK\r\n"
	for _, c := range []struct {
		url      string
		code     fault.Code
		delivery fault.Delivery
		saying   string
	}{
		{secured(&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}), "EPROTO", fault.Unsent, "too old"},
		{startOpenSSL(t, "-tls1_2", "-cipher", "DHE-RSA-AES128-GCM-SHA256:AES128-GCM-SHA256").url, "EPROTO", fault.Unsent, "shares no cipher suite"},
		{secured(&tls.Config{MaxVersion: tls.VersionTLS12, ClientAuth: tls.RequireAnyClientCert}), "EPROTO", fault.Unsent, "wants a client certificate"},
		{"https://" + rawServer(t, ok+"\r\n"), "EPROTO", fault.Unsent, "does not speak TLS"},
		{"https://" + rawServer(t, ""), "ECONNRESET", fault.Unsent, "during the TLS handshake"},
		{"http://" + rawServer(t, "SSH-2.0-Server\r\n"), "EPROTO", fault.InDoubt, "is not HTTP/1.1"},
		{"http://" + rawServer(t, ok+"no colon\r\n\r\n"), "EPROTO", fault.InDoubt, "a header line"},
		{"http://" + rawServer(t, ok+"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n"), "EPROTO", fault.InDoubt, "a single chunked"},
		{"http://" + rawServer(t, ok+"Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\n{}"), "EPROTO", fault.InDoubt, "not valid gzip"},
	} {
		if failure := newBench(t).mustFail(c.code, c.delivery, c.url, anyCertificate); !strings.Contains(failure.Message, c.saying) {
			t.Errorf("got %q, want %q", failure.Message, c.saying)
		}
	}
}

func TestS3IsAskedAgainForTheRegionThatItNames(t *testing.T) {
	b := newBench(t)
	store := b.serve(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("X-Amz-Bucket-Region", "eu-west-1"); !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/") {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		writeJSON(w, fmt.Sprintf(`{"path":%q}`, r.RequestURI))
	})
	b.using("aws", `{"accessKeyId":"ID","secretAccessKey":"secret","customEndpoints":true,"s3Endpoint":"`+store.URL+`"}`)
	b.mustGive(`[{"path":"/bucket/day%3D1/a%2Bb%281%29"}]`, store.URL+"/bucket/day=1/a+b(1)", `"authentication":"predefinedCredentialType","nodeCredentialType":"aws"`)
}
