package localcluster

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sundown-dev/sundown/hack/programs"
)

// Kubectl returns a command that runs the real kubectl as the administrator.
// Sundown's programs are first on its PATH, so `kubectl sundown` is this
// checkout's plugin; for that command, Kubectl first waits for the build.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.programs[programs.Kubectl], args...)
	cmd.Env = c.environ()
	if len(args) > 0 && args[0] == "sundown" {
		if err := c.build.wait(ctx); err != nil {
			cmd.Err = err
		}
	}
	return cmd
}

// Make returns a command that runs this checkout's Makefile against the cluster, with the programs that are built already.
func (c *Cluster) Make(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "make", append([]string{"-s", "-C", c.root, "SUNDOWN=sundown"}, args...)...)
	path := []string{c.build.bin, filepath.Dir(c.programs[programs.Kubectl]), os.Getenv("PATH")}
	cmd.Env = append(c.environ(), "PATH="+strings.Join(path, string(os.PathListSeparator)))
	return cmd
}

// environ is our own environment, with every way to the user's cluster and
// kubectl settings pointed at this cluster instead.
func (c *Cluster) environ() []string {
	// etcd refuses to start when a variable and a flag set the same thing.
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "ETCD_") || strings.HasPrefix(v, "KUBERNETES_")
	})
	return append(env,
		"KUBECONFIG="+c.Kubeconfig,
		"KUBECACHEDIR="+c.path("kubectl-cache"),
		"KUBERC=off",
		// Without this, etcd 3.4 exits on arm64.
		"ETCD_UNSUPPORTED_ARCH="+runtime.GOARCH,
		"PATH="+c.build.bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func (c *Cluster) runKubectl(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := c.Kubectl(ctx, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
