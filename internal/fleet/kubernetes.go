package fleet

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// Kubernetes describes an etcd and a kube-apiserver, to be started in that
// order. kubectl returns a command that knows this server and no other.
func (f *Fleet) Kubernetes() (servers []*Process, kubectl func(args ...string) *exec.Cmd, err error) {
	etcd, etcdErr := f.add("etcd", "", listens)
	api, apiErr := f.add("kube-apiserver", "", nil)
	peers, peersErr := f.Address()
	key, keyErr := rsa.GenerateKey(nil, 2048)
	if err := errors.Join(etcdErr, apiErr, peersErr, keyErr); err != nil {
		return nil, nil, err
	}
	token, certificates := rand.Text(), f.DataDir(api.Name)
	keyFile, tokenFile, emptyConfig := api.files+".key", api.files+".tokens", api.files+".kubeconfig"
	etcd.Command = []string{
		"etcd", "--data-dir", f.DataDir(etcd.Name), "--unsafe-no-fsync",
		"--listen-client-urls", "http://" + etcd.Address, "--advertise-client-urls", "http://" + etcd.Address,
		"--listen-peer-urls", "http://" + peers, "--initial-advertise-peer-urls", "http://" + peers, "--initial-cluster", "default=http://" + peers,
	}
	api.Command = []string{
		"kube-apiserver", "--etcd-servers", "http://" + etcd.Address, "--cert-dir", certificates,
		"--bind-address", "127.0.0.1", "--secure-port", Port(api.Address), "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
		"--token-auth-file", tokenFile, "--authorization-mode", "RBAC", "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-issuer", "https://" + api.Address, "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
	}
	kubectl = func(args ...string) *exec.Cmd {
		return exec.Command("kubectl", append([]string{
			"--kubeconfig", emptyConfig, "--cache-dir", f.DataDir("kubectl"), "--server", "https://" + api.Address,
			"--token", token, "--certificate-authority", filepath.Join(certificates, "apiserver.crt"),
		}, args...)...)
	}
	api.ready = func(address string) bool { return listens(address) && kubectl("get", "--raw", "/readyz").Run() == nil }
	return []*Process{etcd, api}, kubectl, errors.Join(
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600),
		os.WriteFile(tokenFile, []byte(token+",admin,admin,system:masters\n"), 0o600),
		os.WriteFile(emptyConfig, nil, 0o600),
	)
}
