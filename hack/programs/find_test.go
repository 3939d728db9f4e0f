package programs

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPathComesBeforeTheCache(t *testing.T) {
	m := newMachine(t)
	m.script("micromamba", installs)
	m.mustFind(Etcd)

	own := m.script("etcd", "")
	require.Equal(t, own, m.mustFind(Etcd))
}

func TestKubectlOnPathMustSuitTheAPIServer(t *testing.T) {
	for _, test := range []struct {
		client, server string
		used           bool
	}{
		{"v1.32.9", "", false},
		{"v1.33.0", "", true},
		{"v1.35.1-eks-1", "", true},
		{"v1.36.0", "", false},
		{"v1.32.9", "v1.31.0", true},
		{"nonsense", "", false},
	} {
		t.Run(test.client+" "+test.server, func(t *testing.T) {
			m := newMachine(t)
			m.publish(kubectlURL, "program")
			m.publish(kubectlURL+".sha256", digest("program"))
			own := m.script("kubectl", "echo Client Version: "+test.client)
			if test.server != "" {
				m.script("kube-apiserver", "echo Kubernetes "+test.server)
			}
			require.Equal(t, test.used, m.mustFind(Kubectl) == own)
		})
	}
}

func TestNothingWorks(t *testing.T) {
	m := newMachine(t)
	m.platform = platform{"darwin", "arm64"}

	_, err := m.findAll(t.Context(), APIServer)
	require.EqualError(t, err, `cannot get kube-apiserver:
  PATH: not found
  conda-forge: none of micromamba, mamba and conda is on PATH
  official release: official server binaries exist only for Linux, not for macOS or others (this is darwin-arm64); use conda-forge, or a Linux virtual machine or container
Put kube-apiserver 1.34.3 on PATH, or install micromamba and try again. By hand:
  micromamba create --yes --prefix DIR --override-channels --channel conda-forge kubernetes-server=1.34.3
and add DIR/bin to PATH`)
}

func TestErrorNamesEveryProgramAndReason(t *testing.T) {
	m := newMachine(t)
	m.script("conda", "echo no such package >&2; exit 1")
	m.script("kubectl", "echo v1.20.0")

	_, err := m.findAll(t.Context(), Kubectl, Linter)
	for _, want := range []string{"is 1.20, more than one minor", "no such package", "404", "golangci-lint=2.12.2"} {
		require.ErrorContains(t, err, want)
	}
}

func TestUnknownProgram(t *testing.T) {
	newMachine(t).mustFail("kubelet", `unknown program "kubelet"; choose from [actionlint etcd`)
}

func TestCacheIsFoundFromAnyFolderOfTheModule(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "go.mod"), nil, 0o644))
	require.NoError(t, os.Mkdir(filepath.Join(root, "e2e"), 0o755))
	t.Chdir(filepath.Join(root, "e2e"))

	for value, want := range map[string]string{
		"":        filepath.Join(root, ".cache"),
		"other":   filepath.Join(root, "other"),
		elsewhere: elsewhere,
	} {
		t.Setenv(cacheVariable, value)
		got, err := cacheDir()
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
