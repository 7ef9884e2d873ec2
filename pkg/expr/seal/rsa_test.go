package seal_test

import (
	"crypto/rand"
	"crypto/rsa"
	"testing"

	"github.com/belay-engine/belay/pkg/expr/seal"
)

func TestPKCS1PaddingOpensInTheStandardLibrary(t *testing.T) {
	key, err := seal.GenerateRSA(t.Context(), 1025, rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	private := key.Private.(*rsa.PrivateKey)
	if bits := private.N.BitLen(); bits != 1025 {
		t.Errorf("the key has %d bits", bits)
	}
	sealed, err := seal.EncryptPKCS1(key, []byte("\x00secret"), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	opened, err := rsa.DecryptPKCS1v15(nil, private, sealed) //nolint:staticcheck // it stands for the API at the other end
	if string(opened) != "\x00secret" {
		t.Errorf("got %q, %v", opened, err)
	}
}
