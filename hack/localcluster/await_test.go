package localcluster

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAwaitFailsWithTheLogOfAProgramThatExits(t *testing.T) {
	p, err := startProcess("server", filepath.Join(t.TempDir(), "log"), exec.Command("sh", "-c", "echo bad flag >&2; exit 3"))
	require.NoError(t, err)

	err = await(t.Context(), "it", func(context.Context) error { return errors.New("no answer") }, p)
	require.EqualError(t, err, "waiting for it (last saw: no answer): server exited: exit status 3; the log of server ends:\n\tbad flag")
}
