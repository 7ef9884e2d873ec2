package deploy

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"

	"github.com/belay-engine/belay/pkg/server/settings"
)

const base = "../../deploy/k8s/base"

// workload is as much of a Deployment or a StatefulSet as starting its processes needs.
type workload struct {
	Kind     string
	Metadata named
	Spec     struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Template    struct{ Spec podSpec }
	}
}

type named struct{ Name string }

type podSpec struct {
	Grace      int `yaml:"terminationGracePeriodSeconds"`
	Containers []container
	Volumes    []struct {
		Name      string
		ConfigMap named `yaml:"configMap"`
	}
}

type container struct {
	Command, Args []string
	EnvFrom       []struct {
		ConfigMap named `yaml:"configMapRef"`
	} `yaml:"envFrom"`
	Env   []variable
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Resources struct{ Limits struct{ Memory string } }
	Startup   probe `yaml:"startupProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
}

type variable struct {
	Name, Value string
	From        struct {
		Secret struct {
			Key      string
			Optional bool
		} `yaml:"secretKeyRef"`
		Field struct {
			Path string `yaml:"fieldPath"`
		} `yaml:"fieldRef"`
	} `yaml:"valueFrom"`
}

type probe struct {
	HTTP struct{ Path, Port string } `yaml:"httpGet"`
	TCP  struct{ Port string }       `yaml:"tcpSocket"`
	Exec struct{ Command []string }
}

// manifests are read without kustomize, which is exact while the base has no patches.
type manifests struct {
	workloads  []workload
	configMaps map[string]map[string]string
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(base, name))
	must(t, err)
	return string(text)
}

func readManifests(t *testing.T) manifests {
	var kustomization struct {
		Resources  []string
		Patches    []yaml.Node
		Generators []struct {
			Name        string
			Envs, Files []string
		} `yaml:"configMapGenerator"`
	}
	must(t, yaml.Unmarshal([]byte(read(t, "kustomization.yaml")), &kustomization))
	if kustomization.Patches != nil {
		t.Fatal("the base has patches, which this test would not apply")
	}
	m := manifests{configMaps: map[string]map[string]string{}}
	for _, generator := range kustomization.Generators {
		data := map[string]string{}
		for _, file := range generator.Files {
			data[file] = read(t, file)
		}
		for _, file := range generator.Envs {
			for line := range strings.SplitSeq(read(t, file), "\n") {
				if name, value, ok := strings.Cut(line, "="); ok && !strings.HasPrefix(line, "#") {
					data[name] = value
				}
			}
		}
		m.configMaps[generator.Name] = data
	}
	for _, file := range kustomization.Resources {
		for documents := yaml.NewDecoder(strings.NewReader(read(t, file))); ; {
			var w workload
			err := documents.Decode(&w)
			if errors.Is(err, io.EOF) {
				break
			}
			must(t, err)
			if w.Kind == "Deployment" || w.Kind == "StatefulSet" {
				m.workloads = append(m.workloads, w)
			}
		}
	}
	return m
}

func TestGracePeriodsAndMemoryLimitsFitTheSettings(t *testing.T) {
	m := readManifests(t)
	given, asked := m.configMaps["belay"], map[string]bool{}
	s, err := settings.Load(func(name string) string {
		asked[name] = true
		return given[name]
	})
	must(t, err)
	for name := range given {
		if !asked[name] {
			t.Errorf("%s is no setting", name)
		}
	}
	size := func(text string) uint64 {
		bytes, err := humanize.ParseBytes(text)
		must(t, err)
		return bytes
	}
	needed := 2 * (size(given["BELAY_MAX_EXECUTION_BYTES"]) + size(given["BELAY_MAX_SCRIPT_BYTES"]))
	for _, w := range m.workloads {
		pod := w.Spec.Template.Spec
		if grace := time.Duration(pod.Grace) * time.Second; w.Kind == "Deployment" && grace <= s.DrainDelay+s.DrainTimeout {
			t.Errorf("%s is killed after %v, while it may still be draining", w.Metadata.Name, grace)
		}
		if c := pod.Containers[0]; c.Command[0] == "worker" && size(c.Resources.Limits.Memory) < needed {
			t.Errorf("%s may use %s, above its limit", w.Metadata.Name, humanize.IBytes(needed))
		}
	}
}
