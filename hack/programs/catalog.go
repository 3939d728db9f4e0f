package programs

import (
	"fmt"
	"maps"
	"slices"
)

// Name is a program's file name.
type Name string

// The programs that Find knows.
const (
	Helm              Name = "helm"
	Actionlint        Name = "actionlint"
	Etcd              Name = "etcd"
	APIServer         Name = "kube-apiserver"
	ControllerManager Name = "kube-controller-manager"
	Scheduler         Name = "kube-scheduler"
	Kubectl           Name = "kubectl"
	Linter            Name = "golangci-lint"
	Moto              Name = "moto_server"
)

const kubernetesVersion = "1.34.3"

// A source says where a program comes from.
type source struct {
	pkg     string // on conda-forge
	version string
	release release // nil if conda-forge is the only way
}

var catalog = map[Name]source{
	Helm:              {"kubernetes-helm", "4.2.0", nil},
	Actionlint:        {"actionlint", "1.7.12", nil},
	Etcd:              {"etcd", "3.4.16", etcdRelease},
	APIServer:         {"kubernetes-server", kubernetesVersion, kubernetesRelease},
	ControllerManager: {"kubernetes-server", kubernetesVersion, kubernetesRelease},
	Scheduler:         {"kubernetes-server", kubernetesVersion, kubernetesRelease},
	Kubectl:           {"kubernetes-client", kubernetesVersion, kubernetesRelease},
	Linter:            {"golangci-lint", "2.12.2", linterRelease},
	Moto:              {"moto", "5.1.22", nil},
}

// extraPackages are what a package needs and does not depend on.
var extraPackages = map[string][]string{"moto": {"flask", "flask-cors"}}

func (s source) condaSpec() string { return s.pkg + "=" + s.version }

func checkKnown(names []Name) error {
	for _, name := range names {
		if _, ok := catalog[name]; !ok {
			return fmt.Errorf("unknown program %q; choose from %v", name, slices.Sorted(maps.Keys(catalog)))
		}
	}
	return nil
}
