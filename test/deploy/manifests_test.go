package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/belay-engine/belay/pkg/server/settings"
)

const kubernetes = "../../deploy/k8s"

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
		Secret    struct {
			Name  string `yaml:"secretName"`
			Items []struct{ Key, Path string }
		}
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

type podMonitor struct {
	Spec struct {
		Selector struct {
			Expressions []struct{ Values []string } `yaml:"matchExpressions"`
		}
		Endpoints []struct{ Port string } `yaml:"podMetricsEndpoints"`
	}
}

// manifests are what kustomize makes of a folder.
type manifests struct {
	workloads  []workload
	monitors   []podMonitor
	configMaps map[string]map[string]string
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(kubernetes, name))
	must(t, err)
	return string(text)
}

// kustomizing guards kustomize's global schema.
var kustomizing sync.Mutex

func readManifests(t *testing.T, folder string) manifests {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), filepath.Join(kubernetes, folder))
	must(t, err)
	m := manifests{configMaps: map[string]map[string]string{}}
	for _, resource := range built.Resources() {
		text := []byte(resource.MustYaml())
		switch resource.GetKind() {
		case "ConfigMap":
			m.configMaps[resource.GetName()] = resource.GetDataMap()
		case "Deployment", "StatefulSet":
			var w workload
			must(t, yaml.Unmarshal(text, &w))
			m.workloads = append(m.workloads, w)
		case "PodMonitor":
			var monitor podMonitor
			must(t, yaml.Unmarshal(text, &monitor))
			m.monitors = append(m.monitors, monitor)
		}
	}
	return m
}

// settings are the variables that every scheduler and worker gets.
func (m manifests) settings() map[string]string {
	for name, data := range m.configMaps {
		if strings.HasPrefix(name, "belay-") {
			return data
		}
	}
	return nil
}

func TestGracePeriodsAndMemoryLimitsFitTheSettings(t *testing.T) {
	m := readManifests(t, "production")
	given, asked := m.settings(), map[string]bool{}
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
