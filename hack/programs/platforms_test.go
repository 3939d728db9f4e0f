package programs

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMacIsToldWhatItLacksBeforeAnythingIsInstalled(t *testing.T) {
	for arch, advice := range map[string]string{"arm64": "brew install etcd", "amd64": "set KUBERNETES_VERSION"} {
		m := newMachine(t)
		m.platform = platform{"darwin", arch}
		installer := m.script("micromamba", installs)

		_, err := m.findAll(t.Context(), Scheduler, Etcd)

		require.ErrorContains(t, err, advice)
		require.NoFileExists(t, installer+".log")
	}
}

func TestAppleSiliconNeedsOnlyEtcdOnPath(t *testing.T) {
	m := newMachine(t)
	m.platform = platform{"darwin", "arm64"}
	m.script("micromamba", installs)
	etcd := m.script("etcd", "")

	paths, err := m.findAll(t.Context(), Etcd, APIServer)

	require.NoError(t, err)
	require.Equal(t, map[Name]string{Etcd: etcd, APIServer: m.condaPath(APIServer)}, paths)
}

func TestAChosenKubernetesVersionWinsOverPath(t *testing.T) {
	for _, typed := range []string{"1.30.3", "v1.30.3", " 1.30.3\n"} {
		m := newMachine(t)
		installer := m.script("micromamba", installs)
		m.script("kube-apiserver", "echo Kubernetes v1.34.3")
		var err error
		m.kubernetes, err = parseKubernetesVersion(typed)
		require.NoError(t, err)

		require.Equal(t, m.condaPath(APIServer), m.mustFind(APIServer))
		require.Contains(t, read(t, installer+".log"), "kubernetes-server=1.30.3\n")
	}
	for _, typed := range []string{"1.30", "latest", "../1.30.3"} {
		_, err := parseKubernetesVersion(typed)
		require.ErrorContains(t, err, "such as 1.30.3")
	}
}
