package e2e

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/sundown-dev/sundown/api/v1alpha1"
)

// TerminationStarted is how kubectl begins the answer to a converted delete.
const TerminationStarted = "Error from server (TerminationStarted)"

// Result is what a user of kubectl sees.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Kubectl runs the real kubectl as an administrator. An exit code other than 0 does not fail the test.
func (c *Cluster) Kubectl(args ...string) Result {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, waitTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := c.backend.kubectl(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	c.t.Logf("$ kubectl %s\n%s%s", strings.Join(args, " "), &stdout, &stderr)
	require.NoError(c.t, ctx.Err(), "kubectl did not finish")
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(c.t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
}

// MustKubectl is [Cluster.Kubectl] for a command that has to succeed. It returns the standard output.
func (c *Cluster) MustKubectl(args ...string) string {
	c.t.Helper()
	result := c.Kubectl(args...)
	require.Zero(c.t, result.ExitCode, result.Stderr)
	return result.Stdout
}

// Delete runs kubectl delete node, and asserts that the delete was converted into a request.
func (c *Cluster) Delete(node string, flags ...string) Result {
	c.t.Helper()
	result := c.Kubectl(append([]string{"delete", "node", node}, flags...)...)
	require.Contains(c.t, result.Stderr, TerminationStarted)
	require.Equal(c.t, 1, result.ExitCode)
	// Later waits must not mistake the time before the request for a return to service.
	c.AwaitNode(node, "has a phase", func(n *corev1.Node) bool { return v1alpha1.PhaseOf(n) != "" })
	return result
}
