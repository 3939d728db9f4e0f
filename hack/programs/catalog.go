package programs

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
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

const (
	defaultKubernetes            = "1.34.3"
	versionVariable              = "KUBERNETES_VERSION"
	serverPackage, clientPackage = "kubernetes-server", "kubernetes-client"
)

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
	APIServer:         {serverPackage, defaultKubernetes, kubernetesRelease},
	ControllerManager: {serverPackage, defaultKubernetes, kubernetesRelease},
	Scheduler:         {serverPackage, defaultKubernetes, kubernetesRelease},
	Kubectl:           {clientPackage, defaultKubernetes, kubernetesRelease},
	Linter:            {"golangci-lint", "2.12.2", linterRelease},
	Moto:              {"moto", "5.1.22", nil},
}

// extraPackages are what a package needs and does not depend on.
var extraPackages = map[string][]string{"moto": {"flask", "flask-cors"}}

// parseKubernetesVersion returns "" if none is chosen.
func parseKubernetesVersion(typed string) (string, error) {
	version := strings.TrimPrefix(strings.TrimSpace(typed), "v")
	if !fullVersion.MatchString(version) {
		return "", fmt.Errorf("%s is %q; give a whole version, such as 1.30.3", versionVariable, typed)
	}
	return version, nil
}

var fullVersion = regexp.MustCompile(`^(1\.\d+\.\d+)?$`)

// pinned reports whether the program is part of a version of Kubernetes that the user has chosen.
func (f finder) pinned(name Name) bool {
	return f.kubernetes != "" && (catalog[name].pkg == serverPackage || catalog[name].pkg == clientPackage)
}

func (f finder) source(name Name) source {
	src := catalog[name]
	if f.pinned(name) {
		src.version = f.kubernetes
	}
	return src
}

func (s source) condaSpec() string { return s.pkg + "=" + s.version }

func checkKnown(names []Name) error {
	for _, name := range names {
		if _, ok := catalog[name]; !ok {
			return fmt.Errorf("unknown program %q; choose from %v", name, slices.Sorted(maps.Keys(catalog)))
		}
	}
	return nil
}
