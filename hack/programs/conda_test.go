package programs

import (
	"context"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// installs acts as an installer would, and logs its arguments next to itself.
const installs = `echo "$@" >>"$0.log"
mkdir -p "$4/bin" && cd "$4/bin" && touch etcd kube-apiserver kube-scheduler && chmod +x *`

func TestConcurrentCallersInstallOnceFromCondaForge(t *testing.T) {
	m := newMachine(t)
	installer := m.script("micromamba", installs)

	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			paths, err := m.findAll(t.Context(), APIServer, Scheduler)
			assert.NoError(t, err)
			assert.Equal(t, map[Name]string{APIServer: m.condaPath(APIServer), Scheduler: m.condaPath(Scheduler)}, paths)
		})
	}
	callers.Wait()

	require.Equal(t,
		"create --yes --prefix "+m.condaPrefix(APIServer)+" --override-channels --channel conda-forge kubernetes-server=1.34.3\n",
		read(t, installer+".log"))
}

func TestInterruptedInstallStartsAfresh(t *testing.T) {
	m := newMachine(t)
	m.script("micromamba", installs+"\ntouch leftover; kill -9 $$")
	m.mustFail(Etcd, "micromamba: signal: killed")

	m.script("conda", installs)
	require.NoFileExists(t, filepath.Join(filepath.Dir(m.mustFind(Etcd)), "leftover"))
}

func TestInstallerThatInstallsNothingFails(t *testing.T) {
	m := newMachine(t)
	m.script("mamba", "exit 0")
	m.mustFail(Etcd, "mamba: it succeeded but left no")
}

func TestWaitingForTheLockCanBeCancelled(t *testing.T) {
	m := newMachine(t)
	lock, err := m.lock(t.Context(), Etcd)
	require.NoError(t, err)
	defer lock.Close()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = m.lock(ctx, Etcd)
	require.ErrorIs(t, err, context.Canceled)
}
