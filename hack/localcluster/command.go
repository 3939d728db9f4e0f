package localcluster

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sundown-dev/sundown/hack/programs"
)

// Helm returns a command that runs the real helm as the administrator. It installs helm if need be.
func (c *Cluster) Helm(ctx context.Context, args ...string) (*exec.Cmd, error) {
	found, err := programs.Find(ctx, c.options.Progress, programs.Helm)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, found[programs.Helm], args...)
	cmd.Env = slices.DeleteFunc(c.environ(), func(v string) bool { return strings.HasPrefix(v, "HELM_") })
	return cmd, nil
}

// SundownAs returns a command that runs this checkout's sundown under a service account, as a pod would.
func (c *Cluster) SundownAs(ctx context.Context, namespace, serviceAccount string, args ...string) (*exec.Cmd, error) {
	if err := c.build.wait(ctx); err != nil {
		return nil, err
	}
	kubeconfig, err := c.KubeconfigFor(ctx, namespace, serviceAccount)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(c.build.bin, "sundown"), args...)
	cmd.Env = append(c.environ(), "KUBECONFIG="+kubeconfig)
	return cmd, nil
}
