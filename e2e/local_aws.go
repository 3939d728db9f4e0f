package e2e

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// InstanceNode adds a node that is named after an EC2 instance, and returns once the policy manages it.
func (c *ExclusiveCluster) InstanceNode(id, policy string, opts ...NodeOption) {
	c.t.Helper()
	onInstance := func(node *corev1.Node) { node.Spec.ProviderID = "aws:////" + id }
	require.NoError(c.t, c.env.addNode(c.ctx, id, append([]NodeOption{onInstance, NodeLabel(PoolLabel, c.Name)}, opts...)))
	c.t.Cleanup(func() {
		assert.NoError(c.t, client.IgnoreNotFound(c.ClientAs(NodeController).Delete(c.cleanupContext(), NodeNamed(id))))
	})
	c.AwaitPolicy(id, policy)
}
