package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay-engine/belay/internal/fleet"
	"github.com/belay-engine/belay/internal/testbed"
)

// secret has passwords like those of `openssl rand -hex`, which may start with a digit.
func secret() map[string]string {
	return map[string]string{
		"api-key": testbed.Key, "encryption-key": strings.Repeat("e", 32), "redis-password": "4e1d",
		"nats-password": "1e5f", "nats-events-password": "2b7c", "nats-route-password": "3a9d",
	}
}

// pod is a container as a process. Only its addresses and mount paths differ from the manifest.
type pod struct {
	*fleet.Process
	spec podSpec
	// addresses has a loopback address for the name of each port, and volumes a folder for each volume.
	addresses, volumes map[string]string
	localize           *strings.Replacer
}

// cluster has the pods of each workload.
type cluster map[string][]*pod

func newCluster(t *testing.T, m manifests) cluster {
	f, c := fleet.ForTest(t), cluster{}
	certificate, key, err := fleet.Certificate("stores")
	must(t, err)
	secrets := map[string]map[string][]byte{"belay-stores-tls": {"ca.crt": certificate, "tls.crt": certificate, "tls.key": key}}
	var hosts []string
	for _, w := range m.workloads {
		for i := range w.Spec.Replicas {
			p := newPod(t, f, fmt.Sprintf("%s-%d", w.Metadata.Name, i), w.Spec.Template.Spec)
			c[w.Metadata.Name] = append(c[w.Metadata.Name], p)
			for _, port := range p.spec.Containers[0].Ports {
				if service, address := w.Spec.ServiceName, p.addresses[port.Name]; service != "" {
					hosts = append(hosts, "@"+p.Name+"."+service+":"+port.Number, "@"+address, "@"+service+":"+port.Number, "@"+address)
				}
			}
		}
	}
	for _, p := range c.pods(slices.Collect(maps.Keys(c))...) {
		p.configure(t, m, hosts)
		p.mountSecrets(t, secrets)
	}
	return c
}

func (c cluster) pods(workloads ...string) (pods []*pod) {
	for _, name := range workloads {
		pods = append(pods, c[name]...)
	}
	return pods
}

// start returns once every probe of the workloads passes. Like the kubelet it
// restarts a process, which may give up on a NATS cluster that is slow to elect.
func (c cluster) start(t *testing.T, workloads ...string) {
	t.Helper()
	for _, p := range c.pods(workloads...) {
		must(t, p.Launch())
	}
	for _, p := range c.pods(workloads...) {
		main, restarted := p.spec.Containers[0], false
		testbed.Eventually(t, "the probes of "+p.Name, func() bool {
			select {
			case <-p.Exited():
				if restarted {
					t.Fatalf("%s exited again: %v", p.Name, p.Wait())
				}
				t.Logf("restarting %s:\n%s", p.Name, p.LogTail())
				restarted = true
				must(t, p.Launch())
			default:
			}
			return p.passes(t, main.Startup) && p.passes(t, main.Readiness) && p.passes(t, main.Liveness)
		})
	}
}

// stop is scaling to zero.
func (c cluster) stop(t *testing.T, workloads ...string) {
	t.Helper()
	pods := c.pods(workloads...)
	ended := make(chan error, len(pods))
	for _, p := range pods {
		go func() { ended <- p.Stop() }()
	}
	for range pods {
		must(t, <-ended)
	}
}

func newPod(t *testing.T, f *fleet.Fleet, name string, spec podSpec) *pod {
	process, err := f.Program(name)
	must(t, err)
	p := &pod{Process: process, spec: spec, addresses: map[string]string{}, volumes: map[string]string{}}
	for _, port := range spec.Containers[0].Ports {
		p.addresses[port.Name], err = f.Address()
		must(t, err)
	}
	p.Address = p.addresses[spec.Containers[0].Ports[0].Name]
	for _, mount := range spec.Containers[0].Mounts {
		p.volumes[mount.Name] = filepath.Join(f.DataDir(name), mount.Name)
		must(t, os.MkdirAll(p.volumes[mount.Name], 0o700))
	}
	return p
}

// configure does the kubelet's work. hosts pairs each store's name with its address.
func (p *pod) configure(t *testing.T, m manifests, hosts []string) {
	main, pairs := p.spec.Containers[0], slices.Clone(hosts)
	for _, port := range main.Ports {
		address := p.addresses[port.Name]
		pairs = append(pairs, "0.0.0.0:"+port.Number, address, port.Number, fleet.Port(address))
	}
	for _, mount := range main.Mounts {
		pairs = append(pairs, mount.Path, p.volumes[mount.Name])
	}
	p.localize = strings.NewReplacer(append(pairs, "0.0.0.0", "127.0.0.1")...)

	for _, volume := range p.spec.Volumes {
		for name, text := range m.configMaps[volume.ConfigMap.Name] {
			must(t, os.WriteFile(filepath.Join(p.volumes[volume.Name], name), []byte(p.localize.Replace(text)), 0o600))
		}
	}
	env := map[string]string{}
	expand := func(text string) string {
		return regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(p.localize.Replace(text), func(reference string) string {
			return cmp.Or(env[strings.Trim(reference, "$()")], reference)
		})
	}
	for _, source := range main.EnvFrom {
		for name, value := range m.configMaps[source.ConfigMap.Name] {
			env[name] = p.localize.Replace(value)
		}
	}
	for _, v := range main.Env {
		switch {
		case v.From.Field.Path == "metadata.name":
			env[v.Name] = p.Name
		case secret()[v.From.Secret.Key] != "":
			env[v.Name] = secret()[v.From.Secret.Key]
		case v.Value != "":
			env[v.Name] = expand(v.Value)
		case !v.From.Secret.Optional:
			t.Fatalf("%s has no value for %s", p.Name, v.Name)
		}
	}
	for name, value := range env {
		p.Env = append(p.Env, name+"="+value)
	}
	for _, word := range slices.Concat(main.Command, main.Args) {
		p.Command = append(p.Command, expand(word))
	}
}

func (p *pod) mountSecrets(t *testing.T, secrets map[string]map[string][]byte) {
	for _, volume := range p.spec.Volumes {
		files := secrets[volume.Secret.Name]
		if items := volume.Secret.Items; items != nil {
			files = map[string][]byte{}
			for _, item := range items {
				files[item.Path] = secrets[volume.Secret.Name][item.Key]
			}
		}
		for name, content := range files {
			must(t, os.WriteFile(filepath.Join(p.volumes[volume.Name], name), content, 0o600))
		}
	}
}

func (p *pod) client(t *testing.T, port string) testbed.Client {
	return testbed.Client{T: t, URL: "http://" + p.addresses[port]}
}

func (p *pod) passes(t *testing.T, check probe) bool {
	switch {
	case check.HTTP.Path != "":
		reply, err := p.client(t, check.HTTP.Port).Try(http.MethodGet, check.HTTP.Path, "")
		return err == nil && reply.Status == http.StatusOK
	case check.TCP.Port != "":
		return p.addresses[check.TCP.Port] == p.Address && p.Ready()
	case check.Exec.Command != nil:
		command := exec.Command(check.Exec.Command[0])
		for _, word := range check.Exec.Command[1:] {
			command.Args = append(command.Args, p.localize.Replace(word))
		}
		command.Env = p.Env
		return command.Run() == nil
	}
	return true
}
