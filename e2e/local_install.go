package e2e

import (
	"github.com/stretchr/testify/require"

	"github.com/sundown-dev/sundown/hack/localcluster"
)

// RenewCertificate replaces the files that the controller serves from, as a kubelet does with a renewed Secret.
func (c *ExclusiveCluster) RenewCertificate(controller *localcluster.Controller) {
	c.t.Helper()
	require.NoError(c.t, c.env.cluster.RenewCertificate(controller))
}

// Make runs a target of the Makefile against the cluster, and returns all that it printed.
func (c *ExclusiveCluster) Make(args ...string) (string, error) {
	output, err := c.env.cluster.Make(c.ctx, args...).CombinedOutput()
	c.t.Logf("$ make %v\n%s", args, output)
	return string(output), err
}

// Apply runs kubectl apply on a kustomization, with the webhook's address and certificate changed for this cluster.
func (c *ExclusiveCluster) Apply(kustomization string, flags ...string) {
	c.t.Helper()
	require.NoError(c.t, c.env.cluster.Apply(c.ctx, kustomization, flags...))
}
